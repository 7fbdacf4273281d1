//! Each latency and width of the machine file shows up, exactly, in a program that depends on it.

use crate::toy::*;
use serde_json::{Value, json};
use wrongpath_sim::Counter;
use wrongpath_uop::{Access, Barrier, Flow, LineOp, Op, Reg, Role, Uop};

/// The cycles that each further repeat of `body` adds, once the code is warm.
pub fn cycles_each(changes: &[(&str, Value)], body: &[Uop]) -> f64 {
    let cycles = |repeats: usize| {
        let mut bench = Bench::new(changes, &body.repeat(repeats));
        bench.run_from(0);
        bench.run_from(0)
    };
    (cycles(240) - cycles(120)) as f64 / 120.0
}

#[test]
fn dependent_work_takes_its_latency() {
    let chain = |op| [Uop::new(op).to(r(1)).of([r(1), r(2)])];
    assert_eq!(cycles_each(&[], &chain(Op::Add)), 1.0);
    assert_eq!(cycles_each(&[("units.alu_latency_cycles", json!(2))], &chain(Op::Add)), 2.0);
    assert_eq!(cycles_each(&[], &chain(Op::MultiplyAdd { subtract: false })), 3.0);
    assert_eq!(cycles_each(&[], &chain(Op::Divide { signed: false })), 12.0);
}

#[test]
fn independent_work_fills_the_narrowest_stage() {
    let add = [Uop::sum(r(1), r(2), 1)];
    assert_eq!(cycles_each(&[], &add), 0.25);
    for key in ["core.fetch_width", "core.width", "units.alu_count"] {
        assert_eq!(cycles_each(&[(key, json!(2))], &add), 0.5, "{key}");
    }
    assert_eq!(cycles_each(&[], &[load(r(1), Reg::ZERO, DATA)]), 0.5);
    assert_eq!(cycles_each(&[], &[store(r(1), Reg::ZERO, DATA)]), 1.0);
}

#[test]
fn multiplies_are_pipelined_and_divides_are_not() {
    let independent = |op| [Uop::new(op).to(r(1)).of([r(2), r(3)])];
    assert_eq!(cycles_each(&[], &independent(Op::MultiplyAdd { subtract: false })), 1.0);
    assert_eq!(cycles_each(&[], &independent(Op::Divide { signed: false })), 12.0);
}

/// The cycles of each load in a chase round a ring of so many lines.
fn chase(changes: &[(&str, Value)], lines: u64) -> u64 {
    let steps = 2 * lines.max(128) as usize;
    let mut bench = Bench::new(changes, &vec![load(r(1), r(1), 0); steps]);
    for line in 0..lines {
        bench.poke(DATA + 64 * line, DATA + 64 * ((line + 1) % lines));
    }
    bench.guest.registers.set(r(1), DATA);
    bench.run_from(0);
    (bench.run_from(0) - bench.run_from(steps / 2)) / (steps as u64 / 2)
}

#[test]
fn a_load_takes_the_latency_of_the_level_that_has_its_line() {
    let small_l2 = ("l2.size_kib", json!(8));
    assert_eq!(chase(&[], 32), 4);
    assert_eq!(chase(&[], 256), 14);
    assert_eq!(chase(&[small_l2.clone(), ("l3.size_kib", json!(64))], 256), 40);
    assert_eq!(chase(&[small_l2], 256), MEMORY_CYCLES);
}

#[test]
fn the_prefetcher_hides_a_stride() {
    let cycles = |prefetcher| {
        let program = [load(r(2), r(1), 0), Uop::new(Op::Add).to(r(1)).of([r(1), r(2)]).imm(64)];
        let count_down =
            [Uop::sum(r(3), r(3), u64::MAX), branch_if_zero(r(3), 5), Uop::new(Op::Jump(Flow::Plain))];
        let mut bench =
            Bench::new(&[("l1d.prefetcher", json!(prefetcher))], &[&program[..], &count_down].concat());
        bench.guest.registers.set(r(1), DATA);
        bench.guest.registers.set(r(3), 64);
        bench.run_from(0)
    };
    assert!(cycles("none") > 64 * MEMORY_CYCLES);
    assert!(cycles("stride") < 32 * MEMORY_CYCLES);
}

#[test]
fn misses_overlap_as_far_as_there_are_mshrs() {
    let rounds = |mshrs: u32| {
        let loads: Vec<Uop> = (0..8).map(|line| load(r(1), Reg::ZERO, DATA + 64 * line)).collect();
        (Bench::new(&[("l1d.mshrs", json!(mshrs))], &loads).run_from(0) - MEMORY_CYCLES) / MEMORY_CYCLES
    };
    assert_eq!([rounds(8), rounds(4), rounds(1)], [1, 2, 8]);
}

#[test]
fn a_load_takes_its_value_from_an_older_store() {
    let body = [store(r(1), Reg::ZERO, DATA), load(r(1), Reg::ZERO, DATA), Uop::sum(r(1), r(1), 1)];
    assert_eq!(cycles_each(&[], &body), 5.0);
    let mut bench = Bench::new(&[], &body.repeat(10));
    bench.run_from(0);
    assert_eq!(bench.guest.registers.get(r(1)), 10);
    assert_eq!(bench.core.counters()[Counter::ForwardedLoads], 10);
}

#[test]
fn a_flushed_line_comes_from_memory_again() {
    let mut bench =
        Bench::new(&[], &[load(r(1), Reg::ZERO, DATA), mark(), flush(DATA), barrier(Barrier::Dsb)]);
    bench.run_from(0);
    let hit = bench.run_from(0);
    bench.run_from(2);
    assert_eq!(bench.run_from(0) - hit, MEMORY_CYCLES - 4);
}

#[test]
fn flushed_code_is_fetched_again() {
    let cost = |op| {
        let mut program = vec![nop(); 17];
        program[..3].copy_from_slice(&[Uop::new(Op::Line(op)).imm(64), barrier(Barrier::Dsb), mark()]);
        let mut bench = Bench::new(&[], &program);
        bench.run_from(16);
        let warm = bench.run_from(16);
        bench.run_from(0);
        bench.run_from(16) - warm
    };
    assert_eq!([LineOp::Clean, LineOp::FlushInstructions, LineOp::Flush].map(cost), [0, 14, MEMORY_CYCLES]);
}

#[test]
fn each_barrier_costs_the_fence_latency() {
    let pair = [barrier(Barrier::Dsb), barrier(Barrier::Isb)];
    for barriers in [&[barrier(Barrier::Sb)][..], &[barrier(Barrier::Ssbb)], &pair] {
        let body = [&[store(r(1), Reg::ZERO, DATA)], barriers].concat();
        let cost = |latency: u32| cycles_each(&[("core.fence_latency_cycles", json!(latency))], &body);
        assert_eq!(cost(70) - cost(20), 50.0, "{barriers:?}");
    }
}

#[test]
fn a_barrier_s_own_key_prices_it_alone() {
    let kinds = [Barrier::Csdb, Barrier::Dmb, Barrier::Isb, Barrier::Sfence, Barrier::Locked];
    for (own, name) in kinds.into_iter().zip(["csdb", "dmb", "isb", "sfence", "locked"]) {
        let key = format!("barriers.{name}_cycles");
        for kind in kinds.into_iter().chain([Barrier::Sb]) {
            let cost = |cycles: u32| cycles_each(&[(&key, json!(cycles))], &[barrier(kind)]);
            assert_eq!(cost(30) - cost(10), if kind == own { 20.0 } else { 0.0 }, "{key}, {kind:?}");
        }
    }
}

#[test]
fn ssbb_holds_only_loads_for_a_store_s_address() {
    let cycles = |younger: Uop| {
        let slow_store =
            [flush(DATA), barrier(Barrier::Dsb), load(r(1), Reg::ZERO, DATA), store(r(1), r(1), DATA + 64)];
        let mut bench =
            Bench::new(&[], &[&slow_store[..], &[barrier(Barrier::Ssbb)], &[younger; 10]].concat());
        [0; 3].map(|start| bench.run_from(start))[2]
    };
    let divide = Uop::new(Op::Divide { signed: false }).to(r(2)).of([r(2), r(3)]);
    assert_eq!(cycles(divide), cycles(nop()));
    assert!(cycles(load(r(2), r(2), DATA + 128)) >= cycles(nop()) + 30);
}

#[test]
fn a_load_behind_a_memory_fence_misses_the_line_that_was_flushed_before_it() {
    let misses = |between| {
        let mut bench = Bench::new(&[], &[flush(DATA), between, load(r(1), Reg::ZERO, DATA)]);
        bench.run_from(2);
        bench.run_from(0);
        bench.run_from(2);
        let before = bench.core.counters()[Counter::L1dMisses];
        bench.run_from(0);
        bench.core.counters()[Counter::L1dMisses] - before
    };
    assert_eq!([Barrier::Mfence, Barrier::Locked, Barrier::Dmb].map(barrier).map(misses), [1; 3]);
    assert_eq!(misses(nop()), 0);
}

#[test]
fn work_between_barriers_pays_for_the_way_to_its_unit() {
    let fence = barrier(Barrier::Sb);
    let cost = |cycles: u32, body: &[Uop]| cycles_each(&[("core.issue_cycles", json!(cycles))], body);
    for access in [load(r(1), Reg::ZERO, DATA), store(r(1), Reg::ZERO, DATA)] {
        assert_eq!([1, 5].map(|cycles| cost(cycles, &[access, fence])), [1.0 + 4.0, 5.0 + 4.0]);
    }
    assert_eq!(cost(5, &[fence]), cost(1, &[fence]));
    assert_eq!(cost(5, &[Uop::sum(r(1), r(1), 1)]), 1.0);
}

#[test]
fn only_a_memory_fence_pays_for_one() {
    let extra = |kind| {
        let cost =
            |cycles: u32| cycles_each(&[("core.memory_fence_cycles", json!(cycles))], &[barrier(kind)]);
        cost(30) - cost(0)
    };
    assert_eq!([Barrier::Dsb, Barrier::Sb, Barrier::Locked].map(extra), [30.0, 0.0, 0.0]);
    let less = |cycles: i32| {
        let keys = [("core.fence_latency_cycles", json!(20)), ("core.memory_fence_cycles", json!(cycles))];
        cycles_each(&keys, &[barrier(Barrier::Mfence)])
    };
    assert_eq!([10, -5, -50].map(less), [30.0, 15.0, 0.25]);
}

#[test]
fn a_load_that_no_store_covers_is_issued_again() {
    let narrow = Uop::new(Op::Store(Access::of(1))).of([Reg::ZERO, Reg::ZERO, r(1)]).imm(DATA);
    let cost = |cycles: u32| {
        cycles_each(&[("core.issue_cycles", json!(cycles))], &[narrow, load(r(1), Reg::ZERO, DATA)])
    };
    assert_eq!([1, 5].map(cost), [4.0 + 4.0, 4.0 + 4.0 + 4.0]);
}

#[test]
fn an_eliminated_move_takes_no_time_and_no_port() {
    let cost = |eliminates: bool, body: &[Uop]| {
        cycles_each(&[("core.move_elimination", json!(eliminates)), ("units.alu_count", json!(1))], body)
    };
    let chain = [Uop::copy(r(2), r(1)), Uop::copy(r(3), r(2)), Uop::sum(r(1), r(3), 1)];
    assert_eq!([cost(false, &chain), cost(true, &chain)], [3.0, 1.0]);
    assert_eq!(cost(true, &[Uop::copy(r(1), r(1)).bits(32)]), 1.0);
}

#[test]
fn a_serial_system_register_waits_for_all_that_is_older() {
    let read = Uop::sum(r(2), r(3), 0).role(Role::SystemRegister);
    let body = [read, load(r(1), Reg::ZERO, DATA)];
    let cost = |serial: bool| cycles_each(&[("arm64.serial_system_registers", json!(serial))], &body);
    assert_eq!([cost(false), cost(true)], [0.5, 1.0 + 4.0]);
}

#[test]
fn a_call_holds_up_fetch_and_a_jump_does_not() {
    let cost = |flow, cycles: u32| {
        let program: Vec<Uop> = (1..=100).map(|to| Uop::new(Op::Jump(flow)).imm(4 * to)).collect();
        let mut bench = Bench::new(&[("branch.call_cycles", json!(cycles))], &program);
        bench.run_from(0);
        bench.run_from(0)
    };
    assert_eq!([Flow::Call, Flow::Plain].map(|flow| cost(flow, 3) - cost(flow, 1)), [200, 0]);
}

#[test]
fn a_barrier_reports_where_its_cycles_went() {
    let program = [load(r(1), Reg::ZERO, DATA), barrier(Barrier::Sb), Uop::sum(r(2), r(2), 1)];
    let mut bench = Bench::new(&[("core.fence_latency_cycles", json!(30))], &program);
    bench.run_from(0);
    bench.run_from(0);
    let costs: Vec<_> = bench
        .log
        .barriers
        .iter()
        .map(|cost| (cost.drain_cycles, cost.latency_cycles, cost.refill_cycles))
        .collect();
    // The first time, the load misses in the TLB and in the caches.
    assert_eq!(costs, [(5 + MEMORY_CYCLES, 30, 1), (4, 30, 1)]);
}

#[test]
fn the_refill_is_the_same_whatever_follows_a_barrier() {
    for next in [Uop::sum(r(2), r(2), 1), Uop::copy(r(2), r(1)), nop()] {
        let changes = [("core.issue_cycles", json!(5)), ("core.move_elimination", json!(true))];
        let mut bench = Bench::new(&changes, &[barrier(Barrier::Sb), next, Uop::sum(r(3), r(3), 1)]);
        bench.run_from(0);
        assert_eq!(bench.log.barriers[0].refill_cycles, 5, "{next:?}");
    }
}

#[test]
fn no_cycle_counts_for_two_barriers() {
    for between in [store(r(1), Reg::ZERO, DATA), nop()] {
        let changes = [("core.issue_cycles", json!(5)), ("core.fence_latency_cycles", json!(4))];
        let body = [between, barrier(Barrier::Sb)];
        let mut bench = Bench::new(&changes, &body.repeat(4));
        bench.run_from(0);
        bench.run_from(0);
        let cost = bench.log.barriers[6];
        let parts = cost.drain_cycles + cost.latency_cycles + cost.refill_cycles;
        assert_eq!(parts as f64, cycles_each(&changes, &body), "{between:?}");
    }
}

#[test]
fn returns_are_predicted_as_deep_as_the_return_stack() {
    let mispredictions = |depth: u32| {
        let call = |to: u32, link| Uop::new(Op::Jump(Flow::Call)).to(r(link)).imm(4 * u64::from(to));
        let mut program = vec![call(2, 0), mark()];
        for level in 1..depth {
            program.extend([
                call(2 * level + 2, level),
                Uop::new(Op::JumpIndirect(Flow::Return)).of([r(level - 1)]),
            ]);
        }
        program.push(Uop::new(Op::JumpIndirect(Flow::Return)).of([r(depth - 1)]));
        let mut bench = Bench::new(&[], &program);
        bench.run_from(0);
        bench.core.counters()[Counter::BranchMispredictions]
    };
    assert_eq!([mispredictions(8), mispredictions(11)], [0, 3]);
}

#[test]
fn fetch_counts_instructions_however_deep_the_front_end_is() {
    let cycles = |depth: u32, instructions: usize| {
        let changes = [("core.fetch_width", json!(1)), ("core.frontend_cycles", json!(depth))];
        let mut bench = Bench::new(&changes, &[]);
        bench.guest = guest(vec![vec![nop(); 3]; instructions], wrongpath_sim::NEVER);
        bench.run_from(0);
        bench.run_from(0)
    };
    for depth in [1, 12] {
        assert_eq!(cycles(depth, 240) - cycles(depth, 120), 120, "{depth}");
    }
}
