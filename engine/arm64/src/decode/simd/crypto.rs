//! The cryptographic instructions.

use super::fields::{require, vector};
use crate::decode::word::Word;
use wrongpath_uop::vector::CryptoOp::{self, *};
use wrongpath_uop::vector::{Sha1Function, VectorOp};
use wrongpath_uop::{Reg, Uop};

pub fn decode(word: Word) -> Option<Uop> {
    let [d, n, m, a] = [0, 5, 16, 10].map(|low| word.vector(low));
    let (has, none) = (word.has, Reg::ZERO);
    let (op, sources, present) = match (word.field(31, 21), word.field(20, 16), word.field(15, 10)) {
        (0x271, 8, 0b010010 | 0b010110) => {
            (AesRound { inverse: word.bit(12), mix: false }, [n, none, d], has.aes)
        }
        (0x271, 8, 0b011010 | 0b011110) => (AesMix { inverse: word.bit(12) }, [n, none, none], has.aes),
        // PMULL and PMULL2, of 64 bits.
        (0x077 | 0x277, _, 0b111000) => {
            require(has.aes)?;
            return Some(uop(CarrylessMultiply).to(d).of([n, m]).imm(u64::from(word.bit(30)) * 0x11));
        }

        (0x2f0, _, 0b000000) => (Sha1Rounds(Sha1Function::Choose), [n, m, d], has.sha2),
        (0x2f0, _, 0b000100) => (Sha1Rounds(Sha1Function::Parity), [n, m, d], has.sha2),
        (0x2f0, _, 0b001000) => (Sha1Rounds(Sha1Function::Majority), [n, m, d], has.sha2),
        (0x2f0, _, 0b001100) => (Sha1Begin, [n, m, d], has.sha2),
        (0x2f0, _, 0b010000 | 0b010100) => (Sha256Rounds { second_half: word.bit(12) }, [n, m, d], has.sha2),
        (0x2f0, _, 0b011000) => (Sha256Finish, [n, m, d], has.sha2),
        (0x2f1, 8, 0b000010) => (Sha1Rotate, [n, none, none], has.sha2),
        (0x2f1, 8, 0b000110) => (Sha1Finish, [n, none, d], has.sha2),
        (0x2f1, 8, 0b001010) => (Sha256Begin, [n, none, d], has.sha2),

        (0x670, _, 0..32) => (XorThree, [n, m, a], has.sha3),
        (0x671, _, 0..32) => (ClearAndXor, [n, m, a], has.sha3),
        (0x673, _, 0b100000 | 0b100001) => (Sha512Rounds { second_step: word.bit(10) }, [n, m, d], has.sha3),
        (0x673, _, 0b100010) => (Sha512Finish, [n, m, d], has.sha3),
        (0x673, _, 0b100011) => (RotateAndXor, [n, m, none], has.sha3),
        (0x674, ..) => (XorAndRotate, [n, m, none], has.sha3),
        (0x676, 0, 0b100000) => (Sha512Begin, [n, none, d], has.sha3),

        (0x672, _, 0..32) => (Sm3Sum, [n, m, a], has.sm4),
        (0x672, _, 32..48) if word.bit(11) => (Sm3SecondHalf { late: word.bit(10) }, [n, m, d], has.sm4),
        (0x672, _, 32..48) => (Sm3FirstHalf { late: word.bit(10) }, [n, m, d], has.sm4),
        (0x673, _, 0b110000) => (Sm3Begin, [n, m, d], has.sm4),
        (0x673, _, 0b110001) => (Sm3Finish, [n, m, d], has.sm4),
        (0x673, _, 0b110010) => (Sm4Rounds { schedule: true }, [n, m, none], has.sm4),
        (0x676, 0, 0b100001) => (Sm4Rounds { schedule: false }, [d, n, none], has.sm4),
        _ => return None,
    };
    let imm = match op {
        XorAndRotate => word.field(15, 10),
        Sm3FirstHalf { .. } | Sm3SecondHalf { .. } => word.field(13, 12),
        _ => 0,
    };
    present.then(|| uop(op).to(d).of(sources).imm(imm.into()))
}

fn uop(op: CryptoOp) -> Uop {
    vector(VectorOp::crypto(op))
}
