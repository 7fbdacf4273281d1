//! x86-64 in long mode, at privilege levels 0 and 3, and a small PC around it.

mod decode;
mod exception;
mod features;
mod fpu;
mod identity;
mod mmu;
mod operation;
mod platform;
mod pstate;
mod regs;
mod segment;
mod sysreg;
mod system;

pub use platform::boot::boot;
pub use system::X86_64;
