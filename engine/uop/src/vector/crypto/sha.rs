//! Rounds and message schedules of SHA-1, SHA-256 and SHA-512 (FIPS 180-4), as Arm divides them.

use super::{choose, from_words, majority, words};

/// How a round of SHA-1 combines three words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sha1Function {
    Choose,
    Parity,
    Majority,
}

pub fn sha1_rounds(function: Sha1Function, state: u128, mut e: u32, message: u128) -> u128 {
    let [mut a, mut b, mut c, mut d] = words(state);
    for word in words(message) {
        let mixed = match function {
            Sha1Function::Choose => choose(b, c, d),
            Sha1Function::Parity => b ^ c ^ d,
            Sha1Function::Majority => majority(b, c, d),
        };
        let next = a.rotate_left(5).wrapping_add(mixed).wrapping_add(e).wrapping_add(word);
        (a, b, c, d, e) = (next, a, b.rotate_left(30), c, d);
    }
    from_words([a, b, c, d])
}

/// Its arguments, here and below, are neighbouring parts of the schedule, the oldest first.
pub fn sha1_begin(oldest: u128, second: u128, third: u128) -> u128 {
    oldest ^ ((oldest >> 64) | (second << 64)) ^ third
}

pub fn sha1_finish(begun: u128, newest: u128) -> u128 {
    let mut next = words(begun ^ (newest >> 32)).map(|word| word.rotate_left(1));
    next[3] ^= next[0].rotate_left(1);
    from_words(next)
}

/// Both halves of the state after four rounds.
pub fn sha256_rounds(state: [u128; 2], message: u128) -> [u128; 2] {
    let sigma = |x: u32, [p, q, r]: [u32; 3]| x.rotate_right(p) ^ x.rotate_right(q) ^ x.rotate_right(r);
    let rounds = words(message).into_iter().fold(state.map(words), |[[a, b, c, d], [e, f, g, h]], word| {
        let first = h.wrapping_add(sigma(e, [6, 11, 25])).wrapping_add(choose(e, f, g)).wrapping_add(word);
        let second = sigma(a, [2, 13, 22]).wrapping_add(majority(a, b, c));
        [[first.wrapping_add(second), a, b, c], [first.wrapping_add(d), e, f, g]]
    });
    rounds.map(from_words)
}

pub fn sha256_begin(oldest: u128, second: u128) -> u128 {
    let sigma = |x: u32| x.rotate_right(7) ^ x.rotate_right(18) ^ (x >> 3);
    let (own, next) = (words(oldest), words((oldest >> 32) | (second << 96)));
    from_words(std::array::from_fn(|index| own[index].wrapping_add(sigma(next[index]))))
}

pub fn sha256_finish(begun: u128, third: u128, newest: u128) -> u128 {
    let sigma = |x: u32| x.rotate_right(17) ^ x.rotate_right(19) ^ (x >> 10);
    let (mut next, seven_back) = (words(begun), words((third >> 32) | (newest << 96)));
    for index in 0..4 {
        let two_back = if index < 2 { words(newest)[index + 2] } else { next[index - 2] };
        next[index] = next[index].wrapping_add(seven_back[index]).wrapping_add(sigma(two_back));
    }
    from_words(next)
}

fn halves(value: u128) -> [u64; 2] {
    [value as u64, (value >> 64) as u64]
}

fn from_halves([low, high]: [u64; 2]) -> u128 {
    u128::from(low) | (u128::from(high) << 64)
}

fn sigma512(x: u64, [p, q, r]: [u32; 3]) -> u64 {
    x.rotate_right(p) ^ x.rotate_right(q) ^ x.rotate_right(r)
}

/// The standard's T1 of two rounds, the first one's in the upper half. `sums` has their other terms.
pub fn sha512_first_terms(sums: u128, fg: u128, de: u128) -> u128 {
    let ([f, g], [d, e], [later, earlier]) = (halves(fg), halves(de), halves(sums));
    let term = |sum: u64, e, f, g| sum.wrapping_add(sigma512(e, [14, 18, 41])).wrapping_add(choose(e, f, g));
    let first = term(earlier, e, f, g);
    from_halves([term(later, first.wrapping_add(d), e, f), first])
}

/// The working variables A and B after those two rounds.
pub fn sha512_second_terms(first_terms: u128, cd: u128, ab: u128) -> u128 {
    let ([c, _], [a, b], [later, earlier]) = (halves(cd), halves(ab), halves(first_terms));
    let term =
        |sum: u64, a, b, c| sum.wrapping_add(sigma512(a, [28, 34, 39])).wrapping_add(majority(a, b, c));
    let first = term(earlier, a, b, c);
    from_halves([term(later, first, a, b), first])
}

pub fn sha512_begin(oldest: u128, second: u128) -> u128 {
    let sigma = |x: u64| x.rotate_right(1) ^ x.rotate_right(8) ^ (x >> 7);
    let [low, high] = halves(oldest);
    from_halves([low.wrapping_add(sigma(high)), high.wrapping_add(sigma(second as u64))])
}

pub fn sha512_finish(begun: u128, seven_back: u128, newest: u128) -> u128 {
    let sigma = |x: u64| x.rotate_right(19) ^ x.rotate_right(61) ^ (x >> 6);
    let [begun, seven_back, newest] = [begun, seven_back, newest].map(halves);
    from_halves([0, 1].map(|at| begun[at].wrapping_add(seven_back[at]).wrapping_add(sigma(newest[at]))))
}

pub fn rotate_halves(value: u128, right: u32) -> u128 {
    from_halves(halves(value).map(|half| half.rotate_right(right)))
}
