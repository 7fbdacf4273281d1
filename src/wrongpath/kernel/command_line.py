"""The kernel's command line."""

from wrongpath.errors import BadInput, unknown
from wrongpath.kernel import arm64
from wrongpath.kernel.mitigation import COMMON_V1_DEFENCES, Mitigation, list_mitigations

BARRIERS = tuple(arm64.BARRIERS)

# Warnings and worse reach the console, and user space has the same layout in every run.
_COMMON_ARGS = ("loglevel=5", "norandmaps")


def boot_args(
    mitigation: Mitigation, isa: str, *, knock_out: bool = False, barrier: str | None = None
) -> str:
    """The command line for a mitigation. The engine appends `wrongpath.host=`."""
    if isa not in mitigation.isas:
        raise BadInput(f"{mitigation.name} exists for {', '.join(mitigation.isas)}, not for {isa}")

    args = [*arm64.BOOT_ARGS, *_COMMON_ARGS, f"wrongpath.mitigation={mitigation.name}"]
    if mitigation not in list_mitigations():
        args += [f"wrongpath.v1={mitigation.v1}", f"wrongpath.v4={mitigation.v4}"]
    if knock_out:
        if mitigation.knock_out is None:
            raise BadInput(f"{mitigation.name} has no enforcing step to knock out")
        args.append("wrongpath.knock_out=1")
    if barrier is not None:
        _check_barrier(mitigation, barrier)
        args.append(f"wrongpath.barrier={barrier}")
    return " ".join(args)


def required_features(mitigation: Mitigation, barrier: str | None = None) -> tuple[str, ...]:
    """The machine's `features.*` without which the kernel refuses to boot this choice."""
    if barrier is None:
        return mitigation.features
    _check_barrier(mitigation, barrier)
    return tuple(dict.fromkeys(mitigation.features + arm64.BARRIERS[barrier]))


def _check_barrier(mitigation: Mitigation, barrier: str) -> None:
    if barrier not in BARRIERS:
        raise unknown("barrier", barrier, BARRIERS)
    if barrier == arm64.STORE_BYPASS_BARRIER and mitigation.v1 not in COMMON_V1_DEFENCES:
        raise BadInput(
            f"{barrier} does not stop branch speculation, so it cannot be {mitigation.name}'s "
            "v1 barrier; its v4 barriers are that by default"
        )
