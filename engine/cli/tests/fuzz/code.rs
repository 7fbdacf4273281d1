//! The wrong path decodes and runs whatever bytes it meets, so none may crash the engine.

use crate::{fuzz, guests};
use fastrand::Rng;
use wrongpath_sim::config::Machine;
use wrongpath_sim::{Counters, FastCore, Guest, OutOfOrderCore, System};
use wrongpath_uop::{Op, Reg, Uop};

const INSTRUCTIONS: u64 = 48;
const CODE_OFFSET: u64 = 3 << 20;

type Start<S> = fn() -> (Machine, Guest<S>);

fn any_bytes(random: &mut Rng) -> Vec<u8> {
    (0..15).map(|_| if random.u8(..8) == 0 { 0 } else { random.u8(..) }).collect()
}

/// Even odds would seldom reach the instructions behind a prefix and an escape.
fn prefixed_bytes(random: &mut Rng) -> Vec<u8> {
    let likely = [0x66, 0xf2, 0xf3, 0xf0, 0x67, 0x64, 0x40 | random.u8(..16), 0x0f];
    let mut bytes: Vec<u8> = likely.into_iter().filter(|_| random.u8(..4) == 0).collect();
    match random.u8(..8) {
        // The longer escapes, and VEX with one of its three maps and often no third register.
        0 => bytes = vec![0x66, 0x0f, 0x38 + 2 * random.u8(..2)],
        1 => {
            bytes =
                vec![0xc4, (random.u8(..) << 5) | random.u8(1..4), random.u8(..) | (0x78 * random.u8(..2))]
        }
        _ => {}
    }
    bytes.extend(any_bytes(random));
    bytes
}

/// Checks what [`System::decode`] promises, and gives the instruction's length and micro-ops.
fn decode<S: System>(system: &S, bytes: &[u8], pc: u64) -> (usize, Vec<Uop>) {
    let mut uops = Vec::new();
    let length = system.decode(bytes, pc, &mut uops).expect("no instruction is longer").into();
    let (_, earlier) = uops.split_last().expect("it has a micro-op");
    assert!(!earlier.iter().any(|uop| uop.op.is_branch()), "{bytes:x?}");
    let counts = [&S::REGISTERS[..], &[S::UPPER_REGISTERS]].concat();
    let is_renamed = |reg: Reg| (reg.index() as u32 % 64) < counts[reg.class() as usize];
    for uop in &uops {
        let sources = uop.sources.into_iter().filter(|&reg| reg != Reg::ZERO);
        let mut named = sources.chain(uop.dests().into_iter().filter(|&reg| reg != Reg::SINK));
        assert!(named.all(|reg| reg == Reg::TAG_GENERATOR || is_renamed(reg)), "{bytes:x?}");
    }
    // An aligned instruction never meets the end of a page.
    if S::PC_SHIFT == 0 {
        assert_eq!(system.decode(&bytes[..length - 1], pc, &mut Vec::new()), None, "{bytes:x?}");
    }
    (length, uops)
}

/// Most bytes are no instruction, or jump away. Few of those are kept, so that the rest get to run.
fn program<S: System>(system: &S, pc: u64, draw: fn(&mut Rng) -> Vec<u8>, random: &mut Rng) -> Vec<u8> {
    let (mut code, mut count) = (Vec::new(), 0);
    while count < INSTRUCTIONS {
        let bytes = draw(random);
        let (length, uops) = decode(system, &bytes, pc + code.len() as u64);
        let may_leave = uops.iter().any(|uop| uop.op.is_branch() || matches!(uop.op, Op::System(_)));
        if !may_leave || random.u8(..32) == 0 {
            code.extend(&bytes[..length]);
            count += 1;
        }
    }
    code
}

fn fill_registers<S: System>(guest: &mut Guest<S>, random: &mut Rng) {
    let (base, size) = (guest.ram.base(), guest.ram.size());
    let mut value = || match random.u8(..16) {
        0 => random.u64(..),
        1 => u64::MAX << random.u32(..64),
        2 => random.u64(..80),
        3 => base + size - random.u64(..32),
        _ => base + (random.u64(..size / 4) & !15),
    };
    for number in 0..S::REGISTERS[0] {
        guest.registers.set(Reg::int(number), value());
    }
    for number in 0..S::REGISTERS[2] {
        guest.registers.set_wide(Reg::vector(number), random.u128(..) >> random.u32(..128));
    }
}

/// No handler takes a fault, so each core starts again from several places in the code.
fn run<S: System>(start: Start<S>, draw: fn(&mut Rng) -> Vec<u8>, random: &mut Rng) -> bool {
    let (machine, mut guest) = start();
    let pc = guest.ram.base() + CODE_OFFSET;
    let code = program(&guest.system, pc, draw, random);
    guest.ram.slice_mut(pc, code.len()).copy_from_slice(&code);
    let mut longest = 0;
    for turn in 0..16 {
        fill_registers(&mut guest, random);
        guest.registers.pc = pc + (random.u64(..code.len() as u64) & (u64::MAX << S::PC_SHIFT));
        let before = guest.instructions;
        if turn % 2 == 0 {
            FastCore::default().run(&mut guest, &mut (), before + INSTRUCTIONS);
        } else {
            let mut core = OutOfOrderCore::new::<S>(&machine, Counters::default());
            core.run(&mut guest, &mut (), before + INSTRUCTIONS);
        }
        longest = longest.max(guest.instructions - before);
    }
    longest >= INSTRUCTIONS / 3
}

#[test]
fn arm64() {
    fuzz(|random| run(guests::arm64, any_bytes, random));
}

#[test]
fn x86_64() {
    fuzz(|random| run(guests::x86_64, prefixed_bytes, random));
}
