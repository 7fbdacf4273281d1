//! The ciphers' steps, against the standards' own examples.

use wrongpath_uop::vector::{CryptoOp, FloatControl, VectorOp, execute};

fn step(op: CryptoOp, sources: [u128; 3], imm: u64) -> u128 {
    execute(VectorOp::crypto(op), sources, imm, FloatControl::default()).0
}

/// FIPS 197, appendix C.1.
#[test]
fn aes_128_encrypts_and_decrypts_a_block() {
    let plain = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128.swap_bytes();
    let mut keys = vec![0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f_u128.swap_bytes()];
    for constant in [1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36] {
        let last = keys[keys.len() - 1];
        let sum = last ^ (step(CryptoOp::AesKeyAssist, [last, 0, 0], constant) >> 96);
        keys.push(sum ^ (sum << 32) ^ (sum << 64) ^ (sum << 96));
    }
    let cipher = (1..=10).fold(plain ^ keys[0], |state, round| {
        step(CryptoOp::AesRound { inverse: false, mix: round < 10 }, [state, keys[round], 0], 0)
    });
    assert_eq!(cipher.swap_bytes(), 0x69c4_e0d8_6a7b_0430_d8cd_b780_70b4_c55a);

    let undo = |state, key| step(CryptoOp::AesRound { inverse: true, mix: false }, [state, key, 0], 0);
    let state = (1..10).rev().fold(cipher ^ keys[10], |state, round| {
        step(CryptoOp::AesMix { inverse: true }, [undo(state, keys[round]), 0, 0], 0)
    });
    assert_eq!(undo(state, keys[0]), plain);
}

#[test]
fn a_carryless_product_takes_the_halves_that_it_is_told() {
    let sources = [(3 << 64) | u128::from(u64::MAX), (5 << 64) | u128::from(u64::MAX), 0];
    let products = [0x00, 0x01, 0x10, 0x11].map(|imm| step(CryptoOp::CarrylessMultiply, sources, imm));
    assert_eq!(products, [u128::MAX / 3, (1 << 64) | 1, (3 << 64) | 3, 15]);
}
