//! The instructions that are not the same work done on each half of 256 bits.

use super::operands::{WHOLE, copy_of, movement, permutation, x86};
use crate::decode::builder::Builder;
use crate::regs;
use iced_x86::Mnemonic::*;
use wrongpath_uop::vector::{Lanes, MoveOp, X86Op};
use wrongpath_uop::{Access, Modifier, Op, Reg, Uop};

pub fn decode(b: &mut Builder) -> Option<()> {
    let selector = b.selector().unwrap_or(0);
    match b.mnemonic() {
        Vzeroupper => (0..8).for_each(|pair| clear(b, [2 * pair, 2 * pair + 1].map(|n| regs::ymm(n)[1]))),
        Vzeroall => (0..16).for_each(|number| clear(b, regs::ymm(number))),
        Movaps | Movapd | Movdqa | Movups | Movupd | Movdqu | Movntps | Movntpd | Movntdq | Movntdqa
        | Lddqu
            if b.is_wide(0) && (b.is_memory(0) || b.is_memory(1)) =>
        {
            load_or_store(b)?
        }
        Ptest => test(b, u64::MAX)?,
        Vtestps => test(b, 0x8000_0000_8000_0000)?,
        Vtestpd => test(b, 1 << 63)?,
        Pmovmskb if b.is_wide(1) => signs(b, b.lanes(8))?,
        Movmskps if b.is_wide(1) => signs(b, b.lanes(32))?,
        Movmskpd if b.is_wide(1) => signs(b, b.lanes(64))?,
        Vextractf128 | Vextracti128 => {
            let half = b.halves(1)?[selector as usize & 1];
            if b.is_memory(0) { b.store_vector(half)? } else { b.produce_vector(copy_of(half))? }
        }
        Vinsertf128 | Vinserti128 => {
            let mut halves = b.halves(1)?;
            halves[selector as usize & 1] = b.read_last();
            produce_halves(b, halves.map(copy_of))?;
        }
        Vperm2f128 | Vperm2i128 => {
            let all = [b.halves(1)?, b.read_halves(2)?];
            let pick =
                |field: u64| if field & 8 == 0 { all.as_flattened()[field as usize & 3] } else { Reg::ZERO };
            produce_halves(b, [selector, selector >> 4].map(pick).map(copy_of))?;
        }
        Vpermq | Vpermpd => {
            let source = b.read_halves(1)?;
            let half =
                |fields: u64| permutation(WHOLE, [fields & 3, (fields >> 2) & 3].into_iter()).of(source);
            produce_halves(b, [selector, selector >> 4].map(half))?;
        }
        Vpermd | Vpermps => {
            let ([lower, upper], lanes) = (b.read_halves(2)?, b.lanes(32));
            produce_halves(
                b,
                b.halves(1)?.map(|numbers| x86(X86Op::PermuteBy, lanes).of([lower, upper, numbers])),
            )?;
        }
        _ => return None,
    }
    Some(())
}

fn clear(b: &mut Builder, [first, second]: [Reg; 2]) {
    b.push(copy_of(Reg::ZERO).to(first).flags_to(second));
}

fn load_or_store(b: &mut Builder) -> Option<()> {
    if b.is_memory(1) {
        b.load_halves(b.halves(0)?);
        return Some(());
    }
    let ([lower, upper], address) = (b.halves(1)?, b.address());
    b.push(address.store(lower, b.vector_access()));
    b.push(address.plus(16).store(upper, Access::of(16)));
    Some(())
}

/// Gives the halves of operand 0, each of which may read either half of it.
fn produce_halves(b: &mut Builder, [first, second]: [Uop; 2]) -> Option<()> {
    let [lower, upper] = b.halves(0)?;
    let held = regs::wide_temp(1)[1];
    let uops: &[Uop] = match (first.sources.contains(&upper), second.sources.contains(&lower)) {
        (false, _) => &[second.to(upper), first.to(lower)],
        (_, false) => &[first.to(lower), second.to(upper)],
        _ => &[second.to(held), first.to(lower), copy_of(held).to(upper)],
    };
    uops.iter().for_each(|&uop| b.push(uop));
    Some(())
}

fn test(b: &mut Builder, bits: u64) -> Option<()> {
    let (first, second) = (b.halves(0)?, b.read_halves(1)?);
    let of = |half: usize| x86(X86Op::Test, WHOLE).of([first[half], second[half]]).imm(bits);
    let flags = b.compute(of(0));
    if b.is_wide(0) {
        let upper = b.compute(of(1));
        b.push(Uop::new(Op::And).to(flags).of([flags, upper]));
    }
    b.set_flags(flags)
}

fn signs(b: &mut Builder, lanes: Lanes) -> Option<()> {
    let halves = b.halves(1)?.map(|half| b.compute(movement(MoveOp::Signs, lanes).of([half])));
    b.push(Uop::new(Op::Or).to(b.general(0)?.reg).of(halves).modified(Modifier::Left, lanes.count()));
    Some(())
}
