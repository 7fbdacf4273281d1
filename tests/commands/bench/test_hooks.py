"""The hooks to which a server's attachments go."""

import pytest

from places import TESTS
from wrongpath import api

pytestmark = pytest.mark.guest

HOOKS = TESTS / "programs/bpf/hooks.c"


def attached(server, program, machine="armv85", file=HOOKS):
    experiment = api.Experiment(mitigations=["none"], machine=machine)
    (row,) = api.bench(experiment, [server], attach=[file], program=program, runs=16).to_dicts()
    return row


def test_a_cgroups_programs_see_each_packet_of_both_sides(machine):
    row = attached("tcp-rr", "out,in", machine)
    assert (row["error"], row["bpf_runs_per_run"]) == (None, 4)
    assert row["cycles_per_run"] > row["unattached_cycles_per_run"]
    assert row["bpf_cycles_per_run"] > 0
    assert row["attachment"] == "hooks.c:out,in"


@pytest.mark.parametrize("program", ["ops", "conn"])
def test_programs_for_new_connections_have_a_cost_and_a_note_where_there_are_none(program):
    row = attached("tcp-rr", program)
    assert (row["error"], row["bpf_runs_per_run"]) == (None, 0)
    assert row["cycles_per_run"] > 0
    assert any("hardly reaches its hooks" in note for note in row["approximations"])


def test_they_run_on_each_new_connection():
    assert attached("tcp-crr", "conn,call")["bpf_runs_per_run"] == 2
    assert attached("tcp-crr", "ops")["bpf_runs_per_run"] > 2


def test_they_are_there_before_the_server_starts():
    assert "Operation not permitted" in attached("udp-rr", "no_bind")["error"]


def test_an_egress_program_sees_frames_as_they_leave():
    row = attached("udp-rr", "leaving")
    assert (row["error"], row["bpf_runs_per_run"]) == (None, 2)


def test_an_attachment_gets_the_kernels_options_and_addresses():
    row = attached("udp-rr", "address", file=HOOKS.with_name("externs.c"))
    assert (row["error"], row["bpf_runs_per_run"]) == (None, 2)
    assert "CAP_SYSLOG" in row["capabilities"]


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("undirected", "names no direction"),
        ("out,message", "names no hook that the lab has; --program can leave it out"),
    ],
)
def test_what_has_no_hook_is_refused_by_name(program, cause):
    row = attached("udp-rr", program)
    assert (row["status"], row["cycles_per_run"]) == ("not-loaded", None)
    assert cause in row["error"]


def test_a_program_that_never_ran_is_named_with_the_cause(tmp_path):
    (file := tmp_path / "two.c").write_text(
        '#include "workload.h"\n'
        'SEC("tc") int first(void *skb) { return 0; }\n'
        'SEC("tc") int second(void *skb) { return 0; }\n'
    )
    (note,) = (n for n in attached("udp-rr", None, file=file)["approximations"] if "never" in n)
    assert note.startswith("second of two.c never ran: of the TC programs of one direction")
    notes = attached("udp-rr", "out,conn")["approximations"]
    assert "conn of hooks.c:out,conn never ran: this load does not reach the hook" in notes
