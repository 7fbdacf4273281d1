"""From the kernel's answer to a record: accepted, rejected and why, or not loaded."""

from dataclasses import asdict

from wrongpath.commands.verify.job import Answer
from wrongpath.commands.verify.record import Verify
from wrongpath.lab.analysis import common, refusals
from wrongpath.support.errors import RunFailed


def measure(subject: Verify, answer: Answer, control: Answer) -> Verify:
    """`control` is the answer under `none`."""
    fields = common.guest_fields(answer.system)
    if answer.loader is not None:
        fields["capabilities"] = list(answer.loader.capabilities)
    load, defences = answer.load, answer.defences
    if load is not None:
        fields |= asdict(load) | {"log": refusals.steady(load.log)}
    if answer.refusal is not None:
        fields |= refusals.judge(answer.refusal, answer.system, control.refusal)
        fields["accepted"] = False if fields["status"] == "rejected" else None
    elif load is not None and defences is not None:
        fields |= asdict(defences) | {
            "accepted": True,
            "sandbox": None if defences.sandbox == "off" else defences.sandbox,
            "barrier_density": (defences.barriers_v1 + defences.barriers_v4)
            / load.bpf_instructions,
        }
    else:
        raise RunFailed("the guest reported neither a program nor a refusal")
    notes = [*fields.get("approximations", []), *common.unsized_notes(answer.unsized_maps)]
    return subject.model_copy(update=fields | {"approximations": notes})
