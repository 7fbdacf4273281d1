"""Boot or run a wrongpath guest on gem5: `gem5.opt run.py boot|run|check|describe ...`."""

import argparse
import atexit
import importlib
import json
import shlex
import sys
from pathlib import Path
from typing import Any

import _m5.core
import m5
import m5.objects

import checkpoints
import machine as machines
import overrides
import release
import sampling
from counters import Statistics
from machine import Machine, Refused
from parameters import Parameters
from simulation import Simulation
from watch import Watch

# Each ISA's folder, and the class by which a gem5 binary shows that it has that ISA. The folder's
# system.py has build(), spare_cpu(), load_kernel(), counters(), CONSOLE (its terminal's path) and
# TLB_FLAG (the debug flag that shows each lookup).
_ISAS = {"arm64": "ArmSystem", "x86_64": "X86FsLinux"}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gem5.opt run.py", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("describe", help="print this gem5's version and ISAs as JSON")
    check = commands.add_parser("check", help="refuse a machine that gem5 cannot model")
    boot = commands.add_parser("boot", help="boot a kernel up to its checkpoint")
    run = commands.add_parser("run", help="restore a checkpoint and run a job")
    for command in (check, boot, run):
        command.add_argument("--machine", type=Path, required=True, help="JSON or TOML")
        command.add_argument(
            "--gem5-param",
            action="append",
            default=[],
            metavar="system.PATH=VALUE",
            help="set any parameter, after the machine's",
        )
    for command in (boot, run):
        command.add_argument("--kernel", type=Path, required=True, help="an unstripped vmlinux")
        command.add_argument("--out", type=Path, required=True, help="the folder for results")
        command.add_argument("--max-instructions", type=int)
    boot.add_argument("--bootargs", required=True)
    boot.set_defaults(fast=True, trace=None, accesses=None)
    run.add_argument("--checkpoint", type=Path, required=True)
    run.add_argument("--job", type=Path, required=True)
    cores = run.add_mutually_exclusive_group()
    cores.add_argument("--fast", action="store_true", help="never switch to the detailed CPU")
    cores.add_argument("--stage", type=Path, help="a stage of a sampled simulation, as JSON")
    cores.add_argument("--trace", type=int, help="write pipeline.json for the region with this id")
    cores.add_argument("--accesses", type=int, help="list this block of the watch's footprint")
    run.set_defaults(bootargs="")
    return parser.parse_args()


def _isas() -> list[str]:
    return [isa for isa, system_class in _ISAS.items() if hasattr(m5.objects, system_class)]


def _isa_module(machine: Machine) -> Any:
    isa = machine.word("isa", *_ISAS)
    if isa not in _isas():
        raise Refused(f"this gem5 was built without {isa}")
    return importlib.import_module(f"{isa}.system")


def _check_files(options: argparse.Namespace) -> None:
    for path in (options.kernel, getattr(options, "job", options.kernel)):
        if not path.is_file():
            raise Refused(f"{path} is not a file")
    with options.kernel.open("rb") as kernel:
        if kernel.read(4) != b"\x7fELF":
            raise Refused(f"{options.kernel} is not an ELF file: gem5 needs vmlinux, not Image")


def _use_folder(out: Path) -> None:
    """Make `out` gem5's output folder, and keep the command there."""
    out.mkdir(parents=True, exist_ok=True)
    (out / "result.json").unlink(missing_ok=True)
    m5.options.outdir = str(out)
    _m5.core.setOutputDir(str(out))
    command = Path("/proc/self/cmdline")
    if command.exists():
        words = command.read_text(errors="replace").split("\0")[:-1]
        (out / "command.txt").write_text(shlex.join(words) + "\n")


def _simulate(
    options: argparse.Namespace, machine: Machine, system: Any, parameters: Parameters
) -> None:
    booting, out, isa = options.command == "boot", options.out, _isa_module(machine)
    _check_files(options)
    stage = None if booting or options.stage is None else sampling.load(options.stage)
    if stage is not None:
        sampling.equip(system, isa, parameters, stage)
    stamp = checkpoints.stamp(machine, options.kernel, release.VERSION)
    if not booting:
        checkpoints.check_stamp(options.checkpoint, stamp)
        system.readfile = str(options.job)
    _use_folder(out)
    isa.load_kernel(system, options.kernel, options.bootargs, out)
    system.exit_on_work_items = True
    m5.disableAllListeners()
    # Or the log would gain a line for each slice of the simulation.
    _m5.core.setLogLevel(_m5.core.LogLevel.WARN)
    m5.instantiate(None if booting else str(options.checkpoint))
    (out / isa.CONSOLE).replace(out / "console.log")
    mismatches = parameters.mismatches(json.loads((out / "config.json").read_bytes()))
    if mismatches:
        raise Refused(f"gem5 did not build what was asked for: {'; '.join(mismatches)}")

    statistics = Statistics(system, isa.counters(system))
    if stage is None:
        simulation = Simulation(
            system,
            statistics,
            out,
            booting=booting,
            fast_only=options.fast,
            traced_region=options.trace,
            watch=Watch(out, isa.TLB_FLAG, options.accesses),
        )
        result = simulation.run(options.max_instructions)
    else:
        result = sampling.run(system, statistics, stage, options)
    # The last stretch is in stats.txt already.
    atexit.unregister(m5.stats.dump)
    if result["stop"] == "checkpoint":
        checkpoints.write_stamp(out / "checkpoint", stamp)
    for mark in result.get("checkpoints", ()):
        checkpoints.write_stamp(out / f"checkpoint-{mark['at']}", stamp)
    result["approximations"] = machine.approximations + result["approximations"]
    (out / "result.json").write_text(json.dumps(result, indent=1) + "\n")


def _main() -> None:
    options = _arguments()
    if options.command == "describe":
        facts = {"serialises_register_reads": release.SERIALISES_REGISTER_READS}
        print(json.dumps({"version": release.VERSION, "isas": _isas(), **facts}))
        return
    machine, parameters = machines.load(options.machine), Parameters()
    system = _isa_module(machine).build(machine, parameters)
    machine.refuse_unread()
    root = m5.objects.Root(full_system=True, system=system)
    overrides.apply(root, options.gem5_param, machine, parameters)
    machine.approximations += release.notes()
    if options.command == "check":
        print(json.dumps({"approximations": machine.approximations}))
    else:
        _simulate(options, machine, system, parameters)


if __name__ == "__m5_main__":
    try:
        _main()
    except (Refused, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
