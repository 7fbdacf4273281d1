"""What CPUID tells the guest: the built-in engine's instruction set with every feature off.

The vendor stays gem5's own, Hygon. As Intel or AMD, Linux would use registers that gem5 lacks.
"""

from typing import Any

from parameters import Parameters

_BASIC_EDX = {
    **{"fpu": 0, "pse": 3, "tsc": 4, "msr": 5, "pae": 6, "cx8": 8, "apic": 9, "pge": 13},
    **{"cmov": 15, "clflush": 19, "mmx": 23, "fxsr": 24, "sse": 25, "sse2": 26},
}
_BASIC_ECX = {"cx16": 13, "popcnt": 23}
_EXTENDED_EDX = {"syscall": 11, "nx": 20, "rdtscp": 27, "lm": 29}
_EXTENDED_ECX = {"lahf_lm": 0}
# CLFLUSH's line, in units of eight bytes.
_BASIC_EBX = 8 << 8


def configure(isa: Any, parameters: Parameters) -> None:
    # gem5 lists a leaf as EAX, EBX, EDX, ECX.
    signature = int(isa.FamilyModelStepping[0])
    parameters.set(
        isa,
        FamilyModelStepping=[signature, _BASIC_EBX, _mask(_BASIC_EDX), _mask(_BASIC_ECX)],
        ExtendedFeatures=[0, 0, 0, 0],
        FamilyModelSteppingBrandFeatures=[signature, 0, _mask(_EXTENDED_EDX), _mask(_EXTENDED_ECX)],
        APMInfo=[0, 0, 0, 0],
    )


def _mask(bits: dict[str, int]) -> int:
    return sum(1 << bit for bit in bits.values())
