"""The command line, as far as it goes without a guest."""

import json
import shlex
import sys

import pytest

from wrongpath import api, cli
from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment

MANY = ",".join(map(str, range(1, 1001)))

BAD_INPUT = {
    "leak --poc pth": "did you mean 'pht'",
    "leak --poc pht,": "empty item",
    "leak --mitigation berify": "did you mean 'berrify'",
    "leak --machine armv8": "did you mean 'armv85'",
    "leak --machine absent.toml": "absent.toml does not exist",
    "leak --engine gem": "did you mean 'gem5'",
    "leak --engine qemu": "cannot measure a leak",
    "leak --engine gem5 --gem5 absent": "does not exist",
    "leak --gem5-param system.cpu.x=1": "add --engine gem5",
    "leak --seed -1": "--seed must be a whole number from 0",
    "leak --seed 99999999999": "--seed must be",
    "leak --jobs 0": "--jobs must be",
    "leak --timeout nan": "--timeout takes a positive number",
    "leak --max-instructions 0": "--max-instructions must be",
    "leak --mitigation none --knock-out": "--knock-out needs",
    "leak --barrier mfence": "unknown barrier",
    "leak --barrier lfence": "arm64 has no barrier lfence",
    "leak --mitigation berrify --barrier ssbb": "does not stop branch speculation",
    "leak --mitigation berrify --barrier sb --set features.sb=false": "--barrier sb needs SB",
    "leak --mitigation ssbd --set features.ssbs=false": "ssbd needs SSBS",
    "leak --kernel-source absent": "absent",
    "leak --out file": "file is not a folder",
    "leak --out file/below": "file is not a folder",
    "window --engine qemu": "cannot measure a window",
    "window --trigger btb": "unknown trigger",
    "window --padding alu,stores": "did you mean 'store'",
    "window --set l3.ways=8": "l3.ways has no effect while l3.size_kib is 0",
    "window --vary l3.latency_cycles=30,60": "l3.latency_cycles has no effect",
    "window --machine skylake --set l3.mshrs=4 --vary l3.size_kib=1408,0": "l3.mshrs has no effect",
    "window --set core.rob_entrys=64": "did you mean 'core.rob_entries'",
    "window --set core.rob_entries": "takes KEY=VALUE",
    "window --set core.width=2 --set core.width=4": "twice",
    "window --set core.width=2 --vary core.width=4,8": "both set and varied",
    "window --vary core.rob_entries=64,128,99999": "less than or equal to 2048",
    f"window --seed {MANY} --vary memory.latency_ns={MANY}": "the limit is 10,000",
    "bench tiny stak": "did you mean 'stack'",
    "bench file": "not an ELF file",
    "bench tiny --mode hot": "unknown mode",
    "bench katran --mode syscall": "a device runs XDP",
    "bench katran katran:v4-pass": "two workloads are named 'katran:v4-pass'",
    "bench tiny --runs 0": "--runs must be",
    "bench tiny --mode cold --engine qemu": "cannot measure a cold run",
    "bench tiny --mode cold --set l3.size_kib=32768": "here 102.2 MiB, but can read at most 64",
    "bench tiny --mode cold --set l3.size_kib=16384 --set memory.size_mib=64": "at least twice",
    "exec absent": "absent",
    "exec file": "not an ELF file",
    "exec /bin/sh": "/bin/sh is",
    "demo --engine qemu": "cannot measure",
    "demo --set core.rob_entries=1": "greater than or equal to 16",
    "report .": "holds no records.json",
    "report file": "not valid JSON",
    "kernel --variant tiny": "unknown kernel variant",
    "list gadgets": "unknown kind",
}


@pytest.mark.parametrize("command", BAD_INPUT, ids=lambda command: command[:60])
def test_bad_input_is_refused_before_anything_is_built(
    command, tmp_path, empty_cache, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("text")
    monkeypatch.setattr(sys, "argv", ["wrongpath", *shlex.split(command)])
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as ending:
        cli.main()
    printed = capsys.readouterr()
    assert (ending.value.code, printed.out) == (2, "")
    assert BAD_INPUT[command] in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_api_refuses_a_string_for_a_list():
    with pytest.raises(api.BadInput, match=r"must be a list, such as \['lpm'\]"):
        api.leak(api.Experiment(mitigations="lpm"))


def test_a_default_list_leaves_out_what_cannot_run_and_says_so(capsys):
    plan = registry.prepare("leak", Experiment(set={"features.ssbs": False}, knock_out=True)).plan
    knocked_out = {point.mitigation.name: point.knock_out for point in plan.points}
    assert "ssbd" not in knocked_out
    assert (knocked_out["none"], knocked_out["berrify"]) == (False, True)
    assert "left out: ssbd needs SSBS" in capsys.readouterr().err


def test_list_names_what_ships(wrongpath):
    listed = {(row["kind"], row["name"]) for row in json.loads(wrongpath("list", "--json").stdout)}
    assert listed >= {
        ("machines", "armv85"),
        ("mitigations", "berrify"),
        ("pocs", "pht-type"),
        ("workloads", "lru_hash_update"),
    }
    assert "core.rob_entries" in wrongpath("list", "keys").stdout


def test_doctor_says_what_to_install(wrongpath, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = wrongpath("doctor")
    assert done.returncode == 1
    assert "apt-get install bison" in done.stdout
