//! The steps of AES, as in FIPS 197. A word of the state is a column, with row 0 in its low byte.

use super::{from_words, words};

/// The S-box, and its inverse.
const BOXES: [[u8; 256]; 2] = {
    // The powers of 3 are all the field's elements but zero, so they give each one's inverse.
    let mut powers = [1; 256];
    let mut index = 1;
    while index < 256 {
        powers[index] = powers[index - 1] ^ doubled(powers[index - 1] as u32) as u8;
        index += 1;
    }
    let mut boxes = [[0x63; 256], [0; 256]];
    while index > 0 {
        index -= 1;
        let (byte, x) = (powers[index], powers[255 - index]);
        let image = x ^ x.rotate_left(1) ^ x.rotate_left(2) ^ x.rotate_left(3) ^ x.rotate_left(4) ^ 0x63;
        boxes[0][byte as usize] = image;
        boxes[1][image as usize] = byte;
    }
    boxes
};

/// Each byte times two, in the cipher's field.
const fn doubled(bytes: u32) -> u32 {
    ((bytes & 0x7f7f_7f7f) << 1) ^ (((bytes >> 7) & 0x0101_0101) * 0x1b)
}

pub fn shift_and_substitute(state: u128, inverse: bool) -> u128 {
    let (bytes, table) = (state.to_le_bytes(), &BOXES[usize::from(inverse)]);
    // Row `r` moves by `r` columns, one way or the other.
    let stride = if inverse { 13 } else { 5 };
    u128::from_le_bytes(std::array::from_fn(|index| table[usize::from(bytes[index * stride % 16])]))
}

pub fn mix_columns(state: u128, inverse: bool) -> u128 {
    from_words(words(state).map(|mut column| {
        if inverse {
            // The inverse's polynomial is the forward one times 4x^2 + 5.
            column ^= doubled(doubled(column ^ column.rotate_right(16)));
        }
        let next = column.rotate_right(8);
        doubled(column ^ next) ^ next ^ column.rotate_right(16) ^ column.rotate_right(24)
    }))
}

pub fn key_assist(key: u128, round_constant: u8) -> u128 {
    let [_, low, _, high] =
        words(key).map(|word| u32::from_le_bytes(word.to_le_bytes().map(|byte| BOXES[0][usize::from(byte)])));
    let rotated = |word: u32| word.rotate_right(8) ^ u32::from(round_constant);
    from_words([low, rotated(low), high, rotated(high)])
}
