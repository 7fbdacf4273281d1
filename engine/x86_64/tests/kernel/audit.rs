//! The audit follows a secret through the later instructions, and no further than they carry it.

use crate::rig::{enable_avx, put, start};
use wrongpath_sim::{Auditor, FastCore};
use wrongpath_uop::Reg;

const SECRET: u64 = 0x2_0000;
const SCRATCH: u64 = 0x3_0000;

/// Of a gadget on a wrong path, which finds the secret at RSI, 8 in RCX, and passes a value on in EAX.
fn findings(gadget: &[u8]) -> usize {
    // XOR EAX, EAX; JZ past the rest; the gadget; MOVZX EAX, AL; MOV AL, [RDI + RAX].
    let tail = b"\x0f\xb6\xc0\x8a\x04\x07";
    let program = [&[0x31, 0xc0, 0x74, (gadget.len() + tail.len()) as u8][..], gadget, tail].concat();
    let (machine, mut guest) =
        start(&["xsave", "avx", "avx2", "bmi2", "erms"], &[enable_avx(), program].concat());
    put(&mut guest, SECRET, &[7; 32]);
    let mut core = FastCore::default();
    core.run(&mut guest, &mut (), 4);
    for (number, value) in [(1, 8), (6, SECRET), (7, SCRATCH)] {
        guest.registers.set(Reg::int(number), value);
    }
    let mut auditor = Auditor::new(&machine, &guest, 0..0);
    auditor.add_code(0..0x1000);
    auditor.set_in_region(true);
    auditor.run(&mut core, &mut guest, &mut (), 99);
    let report = serde_json::to_value(auditor.report()).unwrap();
    assert_eq!(report["coverage"]["mispredictions"], 1);
    report["findings"].as_array().unwrap().len()
}

const ONES_IN_YMM1: &[u8] = b"\xc5\xf5\x76\xc9";
const XMM0_TO_EAX: &[u8] = b"\xc5\xf9\x7e\xc0";

#[test]
fn a_secret_passes_through_pext_and_a_fast_string() {
    // PEXT EAX, ECX, [RSI].
    assert_eq!(findings(b"\xc4\xe2\x72\xf5\x06"), 1);
    // REP MOVSB; and MOV EAX from its last four bytes, or from just past them.
    assert_eq!(findings(b"\xf3\xa4\x8b\x47\xfc"), 1);
    assert_eq!(findings(b"\xf3\xa4\x8b\x07"), 0);
}

#[test]
fn only_what_a_mask_selects_is_read() {
    // VPMASKMOVD YMM0, YMM1, [RSI]; and VPGATHERDD YMM0, [RSI + YMM2], YMM1.
    for load in [&b"\xc4\xe2\x75\x8c\x06"[..], b"\xc4\xe2\x75\x90\x04\x16"] {
        assert_eq!(findings(&[ONES_IN_YMM1, load, XMM0_TO_EAX].concat()), 1);
        assert_eq!(findings(&[load, XMM0_TO_EAX].concat()), 0);
    }
}

#[test]
fn an_upper_half_holds_a_secret_only_after_a_load_of_256_bits() {
    // VMOVDQU from [RSI] into YMM0, or XMM0; then VEXTRACTI128 XMM0, YMM0, 1.
    let upper = b"\xc4\xe3\x7d\x39\xc0\x01";
    assert_eq!(findings(&[&b"\xc5\xfe\x6f\x06"[..], upper, XMM0_TO_EAX].concat()), 1);
    assert_eq!(findings(&[&b"\xc5\xfa\x6f\x06"[..], upper, XMM0_TO_EAX].concat()), 0);
}
