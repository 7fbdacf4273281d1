"""The features of an arm64 machine, as gem5's extensions."""

from machine import Machine

# A machine has these unless its file says otherwise.
_ARITHMETIC = {
    "rdm": ("FEAT_RDM",),
    "dotprod": ("FEAT_DOTPROD",),
    "fp16": ("FEAT_FP16", "FEAT_FHM"),
    "fcma": ("FEAT_FCMA",),
    "jscvt": ("FEAT_JSCVT",),
    "frintts": ("FEAT_FRINTTS",),
    "flagm": ("FEAT_FLAGM", "FEAT_FLAGM2"),
    "aes": ("FEAT_AES", "FEAT_PMULL"),
    "sha2": ("FEAT_SHA1", "FEAT_SHA256"),
    "sha3": (),
    "sm4": (),
}
_EXTENSIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("sb", "ssbs", "mte", "e0pd", "bti", "dit", "dpb", "lse2", "specres"), ()),
    "pac": ("FEAT_PAuth",),
    "tlbirange": ("FEAT_TLBIRANGE", "FEAT_TLBIOS"),
    **_ARITHMETIC,
}


def _has(machine: Machine, name: str) -> bool:
    return machine.has_feature(name, default=name in _ARITHMETIC)


def chosen(machine: Machine) -> dict[str, bool]:
    """The keys that change what a guest on gem5 sees."""
    if machine.word("isa", "arm64", "x86_64") != "arm64":
        return {}
    return {f"features.{name}": _has(machine, name) for name, own in _EXTENSIONS.items() if own}


def left_out(machine: Machine, offered: set[str]) -> list[str]:
    """The extensions that the machine lacks. Notes where this gem5 cannot follow it."""
    absent: list[str] = []
    for name, extensions in _EXTENSIONS.items():
        key, is_offered = f"features.{name}", bool(offered.intersection(extensions))
        if not _has(machine, name):
            absent += extensions
            if extensions and name in _ARITHMETIC:
                machine.approximate(key, "gem5 hides it, but may still run its instructions")
        elif not is_offered:
            machine.approximate(key, "gem5 lacks it, and the guest sees none")
    return absent
