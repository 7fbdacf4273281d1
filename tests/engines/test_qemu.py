"""The QEMU back end."""

from pathlib import Path

import pytest

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands.bench.programs.job import bench_job, read_bench
from wrongpath.engines.base import Guest, Limits
from wrongpath.engines.qemu import QemuEngine
from wrongpath.kernel.build import build_kernel
from wrongpath.kernel.command_line import boot_args
from wrongpath.lab.plan import make_plan
from wrongpath.model.experiment import Experiment
from wrongpath.model.machine import validate_machine
from wrongpath.model.run_result import read_result
from wrongpath.support.errors import BadInput, RunFailed


def arm64_machine(**features):
    data = load_machine("armv85").model_dump()
    data["features"] |= {"mte": False, "pac": False, "e0pd": False} | features
    return validate_machine(data)


def run(out, job, model, more_args="", timeout_seconds=300):
    built = build_kernel(model.isa)
    args = f"{boot_args(load_mitigation('none'), model.isa)} {more_args}"
    out.mkdir()
    (out / "job").write_bytes(job)
    system = Guest(model, built.image, built.vmlinux, args)
    QemuEngine(model.isa).run(system, None, out / "job", out, Limits(timeout_seconds), fast=True)
    return read_result(out)


def tiny_job(isa):
    return bench_job(isa, load_workload("tiny"), 1)


def test_features_that_no_qemu_cpu_has_are_refused():
    with pytest.raises(BadInput, match="SB but without SSBS"):
        QemuEngine("arm64").check(arm64_machine(ssbs=False))


def test_an_extension_that_qemus_cpu_does_not_follow_is_listed(monkeypatch):
    def listed(version, **features):
        monkeypatch.setattr(QemuEngine, "version", lambda _: f"QEMU {version}")
        notes = QemuEngine("arm64").check(arm64_machine(**features))
        return {note.removeprefix("features.").partition(":")[0] for note in notes}

    assert listed("10.0.2") == set()
    assert listed("7.2.22", aes=False) == {"aes", "lse2"}
    assert {"bti", "dotprod"} & listed("10.0.2", sb=False) == {"bti"}


def test_a_missing_qemu_names_its_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="qemu-system-arm"):
        QemuEngine("arm64")


def test_the_qemu_that_gets_mte_wrong_runs_without_it(monkeypatch):
    system = Guest(load_machine("armv85"), Path("Image"), Path("vmlinux"), "")
    for version, has_mte in (("10.0.2", True), ("7.2.22", False)):
        monkeypatch.setattr(QemuEngine, "version", lambda _, version=version: f"QEMU {version}")
        command = " ".join(map(str, QemuEngine("arm64").boot_command(system)))
        assert ("mte=on" in command) == has_mte
    with pytest.raises(BadInput, match="only two of a page's 256 tags"):
        make_plan(Experiment(engine="qemu", mitigations=["safebpf-mte"]), every_mitigation=False)


@pytest.mark.parametrize("feature", ["mte", "pac", "e0pd"])
def test_a_late_feature_needs_the_cpu_that_has_everything(monkeypatch, feature):
    monkeypatch.setattr(QemuEngine, "version", lambda _: "QEMU 10.0.2")
    with pytest.raises(BadInput, match=f"only CPU with {feature.upper()} also has SB"):
        QemuEngine("arm64").check(arm64_machine(sb=False, **{feature: True}))


@pytest.mark.guest
@pytest.mark.parametrize(("sb", "ssbs"), [(True, True), (False, True), (False, False)])
def test_the_guest_sees_the_machines_features_and_no_cycles_come_back(tmp_path, sb, ssbs):
    result = run(tmp_path / "run", tiny_job("arm64"), arm64_machine(sb=sb, ssbs=ssbs))
    seen = read_bench(result.folder).system.cpu_features
    assert (result.stop, "sb" in seen, "ssbs" in seen) == ("exit", sb, ssbs)
    assert (result.detailed_cycles, result.regions) == (None, [])
    assert "@wrongpath" not in result.console


@pytest.mark.guest
def test_two_runs_agree(tmp_path, machine, isa):
    first, second = (
        run(tmp_path / name, tiny_job(isa), load_machine(machine)).folder for name in "ab"
    )
    assert read_bench(first) == read_bench(second)


@pytest.mark.guest
def test_a_panic_and_a_timeout_are_failures(tmp_path, machine, isa):
    result = run(tmp_path / "panic", tiny_job(isa), load_machine(machine), "rdinit=/absent")
    assert result.stop == "fail"
    assert result.detail.startswith("Kernel panic")
    with pytest.raises(RunFailed, match="did not finish within"):
        run(tmp_path / "timeout", tiny_job(isa), load_machine(machine), timeout_seconds=0)
