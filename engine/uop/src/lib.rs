//! The micro-ops that every ISA decodes into, and the one definition of what each does.
//!
//! A core implements [`Executor`] and calls [`execute`]. An instruction of several micro-ops must
//! be restartable: no micro-op that can fault may follow one that overwrites the instruction's inputs.

mod barrier;
pub mod bits;
mod execute;
pub mod flags;
mod integer;
mod op;
mod reg;
pub mod status;
pub mod string;
pub mod tag;
mod unit;
mod uop;
pub mod vector;

pub use barrier::{Awaits, Barrier, Holds, Promise, Stops};
pub use execute::{Executor, address, execute};
pub use op::{Access, Flow, LineOp, Modifier, Op, Ordering};
pub use reg::{Class, Reg};
pub use unit::{Role, Unit};
pub use uop::{DESTS, SOURCES, Uop};
