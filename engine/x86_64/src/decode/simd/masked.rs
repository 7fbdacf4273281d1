//! Masked moves and gathers. What the mask leaves out does not fault.

use super::operands::{copy_of, x86};
use crate::decode::builder::{Address, Builder};
use crate::regs;
use iced_x86::Mnemonic::*;
use wrongpath_uop::vector::{Lanes, MaskedOp, X86Op};
use wrongpath_uop::{Op, Reg, Uop};

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.mnemonic() {
        Vmaskmovps | Vpmaskmovd => load_or_store(b, b.lanes(32)),
        Vmaskmovpd | Vpmaskmovq => load_or_store(b, b.lanes(64)),
        Vgatherdps | Vpgatherdd | Vgatherdpd | Vpgatherdq => gather(b, b.lanes(32)),
        Vgatherqps | Vpgatherqd | Vgatherqpd | Vpgatherqq => gather(b, b.lanes(64)),
        _ => None,
    }
}

fn masked(op: MaskedOp, lanes: Lanes) -> Uop {
    x86(X86Op::Masked(op), lanes)
}

/// A store writes the lanes between those selected back as they were, which nothing can tell on one core.
fn load_or_store(b: &mut Builder, lanes: Lanes) -> Option<()> {
    let (masks, parts, pointer) = (b.halves(1)?, regs::wide_temp(0), b.pointer());
    let halves = 0..1 + usize::from(b.is_wide(1));
    for half in halves.clone() {
        let of_mask = |op| masked(op, lanes).of([pointer, Reg::ZERO, masks[half]]);
        let start = b.compute(of_mask(MaskedOp::Start).imm(16 * half as u64));
        let length = b.compute(of_mask(MaskedOp::Length));
        b.push(Uop::part(Op::LoadPart, start, length, 0).to(parts[half]));
        if b.is_memory(0) {
            let data = b.halves(2)?[half];
            b.push(masked(MaskedOp::Merge, lanes).to(parts[half]).of([parts[half], data, masks[half]]));
            b.push(Uop::part(Op::StorePart, start, length, 0).of([start, length, parts[half]]));
        }
    }
    if !b.is_memory(0) {
        for half in halves {
            b.half = half;
            b.produce_vector(masked(MaskedOp::Spread, lanes).of([parts[half], Reg::ZERO, masks[half]]))?;
        }
    }
    Some(())
}

/// The mask is cleared only at the end, so after a fault every element is loaded again.
fn gather(b: &mut Builder, index_lanes: Lanes) -> Option<()> {
    let (dest, masks, index) = (b.halves(0)?, b.halves(2)?, b.instruction.memory_index());
    let (indices, bits) = (regs::ymm(index.number() as u32), b.memory_bits());
    let widths = [(b.is_wide(0), bits), (index.is_ymm(), index_lanes.bits())];
    let count = widths.map(|(is_wide, bits)| (128 << u32::from(is_wide)) / bits).into_iter().min()?;
    let lanes = Lanes::new(bits, count.min(128 / bits));
    let is_short = b.instruction.memory_base().is_gpr32() || b.instruction.memory_displ_size() == 4;
    let base = b.offset().uop(Op::Add);
    let (base, offset, length, element) = (b.compute(base), b.temp(), b.temp(), regs::vector_temp(0));
    let place = b.in_segment(Address::at(offset));
    let scale = u64::from(b.instruction.memory_index_scale()) << 8;
    for number in 0..count {
        let among = |lanes: Lanes| ((number / lanes.count()) as usize, u64::from(number % lanes.count()));
        let ((half, lane), (index_half, index_lane)) = (among(lanes), among(index_lanes));
        let sum =
            masked(MaskedOp::Element, index_lanes).of([base, indices[index_half]]).imm(scale | index_lane);
        b.push(sum.to(offset).bits(if is_short { 32 } else { 64 }));
        if place != Address::at(offset) {
            b.push(place.uop(Op::Add).to(offset));
        }
        b.push(
            masked(MaskedOp::ElementLength, lanes)
                .to(length)
                .of([Reg::ZERO, Reg::ZERO, masks[half]])
                .imm(lane),
        );
        b.push(Uop::part(Op::LoadPart, offset, length, 0).to(element));
        b.half = half;
        b.produce_vector(masked(MaskedOp::Insert, lanes).of([dest[half], element, masks[half]]).imm(lane))?;
    }
    b.produce_lower(masks, copy_of(Reg::ZERO));
    Some(())
}
