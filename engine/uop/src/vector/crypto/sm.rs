//! The steps of the hash SM3 and of the cipher SM4, as Arm divides them.

use super::{choose, from_words, majority, words};

/// Two rotations of a word, and itself.
fn spread(word: u32, first: u32, second: u32) -> u32 {
    word ^ word.rotate_left(first) ^ word.rotate_left(second)
}

/// The standard's SS1, from and in the top words.
pub fn sm3_sum(sources: [u128; 3]) -> u128 {
    let [a, e, constant] = sources.map(|source| words(source)[3]);
    from_words([0, 0, 0, a.rotate_left(12).wrapping_add(e).wrapping_add(constant).rotate_left(7)])
}

/// A round on the state's first half. `late` is for the rounds after the sixteenth.
pub fn sm3_first_half(late: bool, state: u128, sum: u128, message: u32) -> u128 {
    let [d, c, b, a] = words(state);
    let mixed = if late { majority(a, b, c) } else { a ^ b ^ c };
    let next = mixed.wrapping_add(d).wrapping_add(words(sum)[3] ^ a.rotate_left(12)).wrapping_add(message);
    from_words([c, b.rotate_left(9), a, next])
}

pub fn sm3_second_half(late: bool, state: u128, sum: u128, message: u32) -> u128 {
    let [h, g, f, e] = words(state);
    let mixed = if late { choose(e, f, g) } else { e ^ f ^ g };
    let next = mixed.wrapping_add(h).wrapping_add(words(sum)[3]).wrapping_add(message);
    from_words([g, f.rotate_left(19), e, spread(next, 9, 17)])
}

/// `older` is the words from sixteen back `^` those from nine back.
pub fn sm3_begin(older: u128, newest: u128) -> u128 {
    let mut next = words(older);
    for index in 0..4 {
        let three_back = if index < 3 { words(newest)[index + 1] } else { next[0] };
        next[index] = spread(next[index] ^ three_back.rotate_left(15), 15, 23);
    }
    from_words(next)
}

pub fn sm3_finish(begun: u128, six_back: u128, thirteen_back: u128) -> u128 {
    let mut rest = words(six_back ^ from_words(words(thirteen_back).map(|word| word.rotate_left(7))));
    rest[3] ^= spread(rest[0].rotate_left(15), 15, 23);
    begun ^ from_words(rest)
}

/// SM4's S-box: an affine map, the inverse modulo the polynomial 0x1f5, and the same map again.
const BOX: [u8; 256] = {
    const fn affine(x: u8) -> u8 {
        x ^ x.rotate_left(1) ^ x.rotate_left(3) ^ x.rotate_left(6) ^ x.rotate_left(7) ^ 0xd3
    }
    // The powers of 2 are all the field's elements but zero.
    let (mut powers, mut inverses, mut table) = ([1u8; 256], [0; 256], [0; 256]);
    let mut index = 1;
    while index < 256 {
        powers[index] = (powers[index - 1] << 1) ^ ((powers[index - 1] >> 7) * 0xf5);
        index += 1;
    }
    while index > 0 {
        index -= 1;
        inverses[powers[index] as usize] = powers[255 - index];
    }
    while index < 256 {
        table[index] = affine(inverses[affine(index as u8) as usize]);
        index += 1;
    }
    table
};

/// Four rounds of the cipher, or of its key schedule.
pub fn sm4_rounds(schedule: bool, state: u128, keys: u128) -> u128 {
    from_words(words(keys).into_iter().fold(words(state), |[a, b, c, d], key| {
        let x = u32::from_le_bytes((b ^ c ^ d ^ key).to_le_bytes().map(|byte| BOX[usize::from(byte)]));
        let mixed = if schedule {
            spread(x, 13, 23)
        } else {
            spread(x, 2, 10) ^ x.rotate_left(18) ^ x.rotate_left(24)
        };
        [b, c, d, a ^ mixed]
    }))
}
