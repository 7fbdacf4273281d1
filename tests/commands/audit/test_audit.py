"""The audit, against the attackers' verdicts and on programs whose gadgets are known."""

import json
import runpy

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.support.paths import data_root

pytestmark = pytest.mark.guest

OWN = data_root() / "examples/own"
CLASSES = OWN / "classes.bpf.c"
SENDERS = TESTS / "programs" / "bpf" / "senders.c"


def chosen(record):
    return [f for f in record["findings"] if (f["reach"], f["channel"]) == ("chosen", "address")]


def audit(names, *mitigations, generated=32, nesting=0, **options):
    experiment = api.Experiment(mitigations=mitigations, **options)
    return api.audit(experiment, names, generated=generated, nesting=nesting).to_dicts()


@pytest.mark.parametrize(
    "poc", ["pht", "pht-narrow", "pht-type", "stl", "pht-helper", "stl-helper"]
)
def test_it_finds_a_gadget_just_where_the_attacker_does(poc, machine):
    mitigations = ["none", "berrify", "beebox"]
    verdicts = api.leak(api.Experiment(machine=machine, mitigations=mitigations), [poc])["verdict"]
    records = audit([poc], *mitigations, machine=machine)
    assert set(verdicts) == {"leaked", "blocked"}
    assert [bool(chosen(each)) for each in records] == [each == "leaked" for each in verdicts]
    found = chosen(records[0])[0]
    assert found["trigger"] == poc[:3]
    assert bool(found["access"]["helper"]) == poc.endswith("helper")


def test_it_follows_a_tail_call_that_a_sandbox_makes_by_returning():
    names = [f"{SENDERS.with_name('tail_gadget.c')}:caller"]
    (boxed,), (open_box,) = (audit(names, "beebox", knock_out=out) for out in (False, True))
    assert (boxed["error"], chosen(boxed)) == (None, [])
    assert {each["start"]["program"] for each in chosen(open_box)} == {"callee"}


def test_it_honours_barriers_ssbs_and_the_core():
    def finds(poc, mitigation, **options):
        return bool(chosen(*audit([poc], mitigation, **options)))

    assert not finds("stl", "lpm-fence")
    assert finds("stl", "lpm-fence", knock_out=True)
    assert not finds("stl", "ssbd")
    assert not finds("stl", "none", set={"core.store_bypass": False})
    assert not finds("pht", "hive")
    assert finds("pht", "hive", set={"core.forward_on_fault": True})


def test_a_finding_names_its_source_lines_in_a_subprogram(machine):
    plain, masked = audit([CLASSES], "none", "berrify", machine=machine)
    lines = CLASSES.read_text().splitlines()
    found = min(chosen(plain), key=lambda each: each["uops"])
    for role, text in {"start": "port < PORTS", "access": "class_of[", "transmit": "]++"}.items():
        name, number = found[role]["line"].split(":")
        assert (name, found[role]["source"]) == (CLASSES.name, lines[int(number) - 1].strip())
        assert text in found[role]["source"]
    assert not chosen(masked)
    assert plain["coverage"]["instructions_run"] == plain["coverage"]["instructions"]


def test_a_gadget_on_the_packet_s_length_in_a_hash_map_s_value_is_chosen(tmp_path):
    source = CLASSES.read_text().replace("TYPE_ARRAY", "TYPE_HASH")
    (tmp_path / "length.c").write_text(source.replace("*port);", "frame->data_end - frame->data);"))
    (record,) = audit([tmp_path / "length.c"], "none", generated=128)
    assert any("class_of[" in each["access"]["source"] for each in chosen(record))


def test_a_spill_s_barrier_hides_no_gadget(tmp_path):
    lines = CLASSES.read_text().splitlines()
    at = next(n for n, line in enumerate(lines) if "class_of[" in line and "=" in line)
    lines.insert(at, 'void *volatile spilled = own; asm volatile("" ::: "memory");')
    (tmp_path / "spill.c").write_text("\n".join(lines))
    for record in audit([tmp_path / "spill.c", CLASSES], "lpm-stl"):
        assert any("class_of[" in each["access"]["source"] for each in chosen(record))


def test_what_lies_in_a_sandbox_s_own_memory_is_no_secret():
    (boxed,) = audit([SENDERS], "beebox", generated=128)
    assert [each for each in boxed["findings"] if each["reach"] == "chosen"] == []
    assert boxed["coverage"]["mispredictions"] > 0
    for sandbox in ("beebox", "hive"):
        assert chosen(*audit(["pht"], sandbox, knock_out=True)), sandbox


def test_it_says_what_it_has_not_reached_and_that_it_proves_nothing(wrongpath):
    words = ["audit", CLASSES, "--mitigation", "berrify", "--generated", "0"]
    done = wrongpath(*words)
    assert (done.returncode, "never reached: classify:" in done.stdout) == (0, True)
    assert "is no proof" in done.stdout
    (record,) = json.loads(wrongpath(*words, "--json", "--set", "l2.size_kib=512").stdout)
    assert record["coverage"]["inputs"] == {"given": 2, "generated": 0, "aimed": 0}
    assert record["approximations"] == ["l2.size_kib: no effect, since an audit has no timing"]


def test_nesting_follows_more_wrong_paths():
    flat, nested = (audit([CLASSES], "none", nesting=n)[0]["coverage"]["ends"] for n in (0, 1))
    assert sum(nested.values()) > sum(flat.values())


def test_every_kind_of_program_can_be_audited():
    records = audit(
        ["bpf2", "seccomp", "dddos", "sockex2", OWN / "firewall.bpf.c"], "none", generated=0
    )
    assert all(each["coverage"]["instructions_run"] > 2 for each in records)


def test_a_rejected_program_has_no_findings_rather_than_none():
    (record,) = audit(["pht-type"], "lpm")
    assert (record["status"], record["cause"], record["findings"]) == ("rejected", "types", None)


def test_the_api_example_runs(capsys):
    gadgets = runpy.run_path(str(OWN / "study.py"))["gadgets"]["gadgets"]
    assert list(map(bool, gadgets)) == [True, True, False]
    assert "shape: (3, 4)" in capsys.readouterr().out
