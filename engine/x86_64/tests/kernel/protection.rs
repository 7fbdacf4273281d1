//! SMAP, SMEP, and the bits with which a kernel enables XSAVE and AVX.

use crate::rig::{USER_PAGE, enable_avx, ending, set_cr4};
use wrongpath_sim::Stop;

const SMEP: u32 = 1 << 20;
const SMAP: u32 = 1 << 21;
// These three are on the user's page.
const LOAD: &[u8] = b"\x8b\x04\x25\0\0\x20\0";
const STORE: &[u8] = b"\x89\x04\x25\x08\0\x20\0";
const JUMP: &[u8] = b"\xb8\0\0\x20\0\xff\xe0";
const STAC: &[u8] = b"\x0f\x01\xcb";
const CLAC: &[u8] = b"\x0f\x01\xca";
const VZEROUPPER: &[u8] = b"\xc5\xf8\x77";

/// The number of the piece that faults, if one does.
fn faulting(features: &[&str], pieces: &[&[u8]]) -> Option<usize> {
    match ending(features, &pieces.concat()) {
        Stop::Halted { .. } => None,
        Stop::FaultLoop { first_pc } => {
            (0..).find(|&count| pieces[..=count].concat().len() as u64 > first_pc)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn smap_bars_the_users_pages_except_between_stac_and_clac() {
    let on = &set_cr4(SMAP)[..];
    for access in [LOAD, STORE] {
        assert_eq!(faulting(&["smap"], &[access, on, access]), Some(2));
        assert_eq!(faulting(&["smap"], &[on, STAC, access, CLAC]), None);
        assert_eq!(faulting(&["smap"], &[on, STAC, access, CLAC, access]), Some(4));
    }
    assert_eq!(faulting(&["smap"], &[on, JUMP]), None);
}

#[test]
fn smep_bars_only_the_users_code() {
    let on = &set_cr4(SMEP)[..];
    assert_eq!(ending(&["smep"], JUMP), Stop::Halted { pc: USER_PAGE });
    assert_eq!(ending(&["smep"], &[on, LOAD, STORE, JUMP].concat()), Stop::FaultLoop { first_pc: USER_PAGE });
}

#[test]
fn cr4_takes_no_bit_of_a_feature_that_is_off() {
    for bit in [1 << 18, SMEP, SMAP] {
        assert!(matches!(ending(&[], &set_cr4(bit)), Stop::Unsupported { what, .. } if what.contains("CR4")));
    }
}

#[test]
fn avx_and_xgetbv_are_undefined_until_the_kernel_enables_them() {
    let (both, xgetbv) = (["xsave", "avx"], b"\x0f\x01\xd0");
    assert_eq!(faulting(&both, &[xgetbv]), Some(0));
    assert_eq!(faulting(&both, &[&set_cr4(1 << 18), xgetbv, VZEROUPPER]), Some(2));
    assert_eq!(faulting(&both, &[&enable_avx(), VZEROUPPER]), None);
    assert_eq!(faulting(&["xsave"], &[&enable_avx()]), Some(0));
}
