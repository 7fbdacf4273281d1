//! What Linux's tests do not reach at EL1: real instructions on both cores, with no kernel.

mod bti;
#[path = "../../../sim/tests/cores/machine.rs"]
mod machine;
mod mte;
mod pac;
mod rig;
mod system;
mod unprivileged;
