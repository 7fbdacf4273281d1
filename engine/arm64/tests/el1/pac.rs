//! Pointer authentication: the cipher, its cost, and its absence. `tests/engine/test_el1.py` has the rest.

use crate::rig::*;
use serde_json::json;

const GENERIC_KEY: u32 = 0x2300;
const ENABLE_DATA_A: u64 = 1 << 27;

// Their pointer is in X0, and their modifier in X1.
const PACGA: u32 = 0x9ac1_3000;
const PACDA: u32 = 0xdac1_0820;
const AUTDA: u32 = 0xdac1_1820;

#[test]
fn the_cipher_gives_the_test_vector_of_qarmas_paper() {
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        rig.write(GENERIC_KEY, 0xec28_02d4_e0a4_88e9);
        rig.write(GENERIC_KEY + 0x20, 0x84be_85ce_9804_e94b);
        assert_eq!(rig.run(&[PACGA], 0xfb62_3599_da6e_8127, 0x477d_469d_ec0b_8762), Ok(0xc003_b939 << 32));
    }
}

#[test]
fn signing_and_authenticating_each_take_their_latency() {
    for latency in [3, 7] {
        let mut rig = Rig::new(&[("arm64.pac_latency_cycles", json!(latency))], true);
        rig.control(ENABLE_DATA_A);
        let [short, long] = [2, 6].map(|pairs| rig.warm_cycles(&[PACDA, AUTDA].repeat(pairs), LOWER));
        assert_eq!(long - short, 8 * latency);
    }
}

#[test]
fn an_authenticating_load_has_its_tag_checked_as_any_other() {
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        rig.control(ATA | SYNC);
        // MOV SP, X1; then LDRAA from [X1], from [SP], and from [SP] with write-back.
        rig.run(&[0x9100_003f], 0, tagged(1, LOWER)).unwrap();
        let loads = [0xf820_0420, 0xf820_07e0, 0xf820_0fe0].map(|word| rig.access(word, 1, tagged(1, LOWER)));
        assert_eq!(loads, [Err(BAD_READ), Ok(0), Err(BAD_READ)]);
    }
}

#[test]
fn without_the_feature_its_hints_do_nothing_and_the_rest_is_undefined() {
    let mut rig = Rig::new(&[("features.pac", json!(false))], false);
    rig.control(1 << 31);
    // RETAA, ERETAA and LDRAA follow.
    for word in [PACGA, PACDA, MRS | GENERIC_KEY, 0xd65f_0bff, 0xd69f_0bff, 0xf820_0420] {
        assert_eq!(rig.run(&[word], 0, LOWER), Err(UNDEFINED), "{word:#x}");
    }
    // MOV X30, X0; PACIASP; MOV X0, X30.
    assert_eq!(rig.run(&[0xaa00_03fe, 0xd503_233f, 0xaa1e_03e0], LOWER, 0), Ok(LOWER));
}
