//! Both cores, on a toy ISA whose instructions are micro-ops written out by hand.

mod agreement;
mod machine;
mod speculation;
mod tags;
mod timing;
mod toy;
