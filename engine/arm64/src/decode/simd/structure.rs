//! The structure loads and stores, LD1 to ST4.

use super::fields::{movement, require};
use crate::decode::word::Word;
use crate::regs::vector_temp;
use wrongpath_uop::vector::{Lanes, MoveOp};
use wrongpath_uop::{Access, Op, Reg, Uop};

/// `None` for an unallocated encoding.
pub fn structure(word: Word, out: &mut Vec<Uop>) -> Option<()> {
    let post_index = word.bit(23);
    require(word.matches(0xbe00_0000, 0x0c00_0000) && (post_index || word.field(20, 16) == 0))?;
    let bytes = if word.bit(24) { single(word, out) } else { multiple(word, out) }?;
    if post_index {
        let base = word.x_or_sp(5);
        out.push(match word.source(16) {
            Reg::ZERO => Uop::sum(base, base, bytes.into()),
            step => Uop::new(Op::Add).to(base).of([base, step]),
        });
    }
    Some(())
}

/// The four registers that start at the one the instruction names.
fn registers(word: Word) -> [Reg; 4] {
    [0, 1, 2, 3].map(|number| Reg::vector((word.field(4, 0) + number) % 32))
}

fn temporaries(first: u32) -> [Reg; 4] {
    [0, 1, 2, 3].map(|number| vector_temp(first + number))
}

fn total_bits(word: Word) -> u32 {
    if word.bit(30) { 128 } else { 64 }
}

/// Loads or stores so many bytes of each register, one after another in memory.
fn transfer(word: Word, registers: &[Reg], bytes: u32, out: &mut Vec<Uop>) {
    let (base, access) = (word.x_or_sp(5), Access::of(bytes));
    for (number, &register) in (0..).zip(registers) {
        let uop = if word.bit(22) {
            Uop::new(Op::LoadVector(access)).to(register).of([base])
        } else {
            Uop::new(Op::Store(access)).of([base, Reg::ZERO, register])
        };
        out.push(uop.imm(number * u64::from(bytes)));
    }
}

/// Whole registers. Gives the number of bytes moved.
fn multiple(word: Word, out: &mut Vec<Uop>) -> Option<u32> {
    let (count, interleaved) = match word.field(15, 12) {
        0b0000 => (4, true),
        0b0010 => (4, false),
        0b0100 => (3, true),
        0b0110 => (3, false),
        0b0111 => (1, false),
        0b1000 => (2, true),
        0b1010 => (2, false),
        _ => return None,
    };
    let lanes = Lanes::filling(8 << word.field(11, 10), total_bits(word));
    require(!word.bit(21) && (!interleaved || lanes.count() > 1))?;
    let (registers, in_memory) = (&registers(word)[..count], &temporaries(0)[..count]);
    let bytes = total_bits(word) / 8;
    if !interleaved {
        transfer(word, registers, bytes, out);
    } else if word.bit(22) {
        transfer(word, in_memory, bytes, out);
        unzip(in_memory, registers, lanes, out);
    } else {
        zip(registers, in_memory, lanes, out);
        transfer(word, in_memory, bytes, out);
    }
    Some(bytes * count as u32)
}

/// Makes each part of a zip or an unzip of two or three registers.
fn each_part(op: MoveOp, from: &[Reg], to: &[Reg], lanes: Lanes, out: &mut Vec<Uop>) {
    let sources = [from[0], from[1], from.get(2).copied().unwrap_or(Reg::ZERO)];
    out.extend((0..).zip(to).map(|(part, &dest)| movement(op, lanes).to(dest).of(sources).imm(part)));
}

// A micro-op has three sources, so four registers take two rounds of two.

fn zip(from: &[Reg], to: &[Reg], lanes: Lanes, out: &mut Vec<Uop>) {
    if let [a, b, c, d] = *from {
        let [even_low, even_high, odd_low, odd_high] = temporaries(4);
        zip(&[a, c], &[even_low, even_high], lanes, out);
        zip(&[b, d], &[odd_low, odd_high], lanes, out);
        zip(&[even_low, odd_low], &to[..2], lanes, out);
        zip(&[even_high, odd_high], &to[2..], lanes, out);
    } else {
        each_part(MoveOp::Zip { ways: from.len() as u8 }, from, to, lanes, out);
    }
}

fn unzip(from: &[Reg], to: &[Reg], lanes: Lanes, out: &mut Vec<Uop>) {
    if let [a, b, c, d] = *to {
        let [even_low, even_high, odd_low, odd_high] = temporaries(4);
        unzip(&from[..2], &[even_low, odd_low], lanes, out);
        unzip(&from[2..], &[even_high, odd_high], lanes, out);
        unzip(&[even_low, even_high], &[a, c], lanes, out);
        unzip(&[odd_low, odd_high], &[b, d], lanes, out);
    } else {
        each_part(MoveOp::Unzip { ways: from.len() as u8 }, from, to, lanes, out);
    }
}

/// One lane of each register, or one value into all its lanes. Gives the number of bytes moved.
fn single(word: Word, out: &mut Vec<Uop>) -> Option<u32> {
    let count = 1 + ((word.field(13, 13) << 1) | word.field(21, 21)) as usize;
    let (registers, in_memory) = (&registers(word)[..count], &temporaries(0)[..count]);
    let pairs = registers.iter().copied().zip(in_memory.iter().copied());
    let load = word.bit(22);
    // The lane's first byte, but for a low bit that tells doublewords from words.
    let position = (word.field(30, 30) << 3) | word.field(12, 10);
    let (bytes, replicate) = match word.field(15, 14) {
        0b00 => (1, false),
        0b01 if position % 2 == 0 => (2, false),
        0b10 if position % 4 == 0 => (4, false),
        0b10 if position % 8 == 1 => (8, false),
        0b11 if load && !word.bit(12) => (1 << word.field(11, 10), true),
        _ => return None,
    };
    let (bits, index) = (8 * bytes, position / bytes);
    if replicate {
        transfer(word, in_memory, bytes, out);
        let broadcast = movement(MoveOp::Broadcast, Lanes::filling(bits, total_bits(word)));
        out.extend(pairs.map(|(register, loaded)| broadcast.to(register).of([loaded])));
    } else if load {
        transfer(word, in_memory, bytes, out);
        let insert = movement(MoveOp::Insert { to: index as u8 }, Lanes::filling(bits, 128));
        out.extend(pairs.map(|(register, loaded)| insert.to(register).of([register, loaded])));
    } else if index == 0 {
        transfer(word, registers, bytes, out);
    } else {
        let extract = movement(MoveOp::Broadcast, Lanes::scalar(bits)).imm(index.into());
        out.extend(pairs.map(|(register, stored)| extract.to(stored).of([register])));
        transfer(word, in_memory, bytes, out);
    }
    Some(bytes * count as u32)
}
