//! Both cores, on a toy ISA whose instructions are micro-ops written out by hand.

mod agreement;
mod speculation;
mod timing;
mod toy;
