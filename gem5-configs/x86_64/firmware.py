"""The tables that a BIOS would leave: the memory map, and the MP table's interrupt wiring.

They name one CPU, the timer and one UART, so that the guest probes none of gem5's other devices.
"""

from typing import Any

import m5.objects as gem5

_LOW_RAM_END, _HIGH_RAM_START = 0x9_FC00, 0x10_0000
_USABLE, _RESERVED = 1, 2
_ISA_BUS, _IO_APIC_ID = 0, 1
_LOCAL_APIC_VERSION, _IO_APIC_VERSION = 0x14, 0x11
# The I/O APIC's pin for the ISA interrupts of the timer and of the UART, as gem5 wires them.
_PINS = {0: 2, 4: 4}


def describe(workload: Any, io_apic: Any, ram_bytes: int) -> None:
    spans = (
        (0, _LOW_RAM_END, _USABLE),
        (_LOW_RAM_END, _HIGH_RAM_START, _RESERVED),
        (_HIGH_RAM_START, ram_bytes, _USABLE),
    )
    workload.e820_table.entries = [
        gem5.X86E820Entry(addr=start, size=f"{end - start}B", range_type=kind)
        for start, end, kind in spans
    ]
    io_apic.apic_id = _IO_APIC_ID
    workload.intel_mp_table.base_entries = [
        gem5.X86IntelMPProcessor(local_apic_version=_LOCAL_APIC_VERSION, bootstrap=True),
        gem5.X86IntelMPBus(bus_id=_ISA_BUS, bus_type="ISA".ljust(6)),
        gem5.X86IntelMPIOAPIC(
            id=_IO_APIC_ID, version=_IO_APIC_VERSION, address=int(io_apic.pio_addr)
        ),
        *(
            gem5.X86IntelMPIOIntAssignment(
                source_bus_id=_ISA_BUS,
                source_bus_irq=irq,
                dest_io_apic_id=_IO_APIC_ID,
                dest_io_apic_intin=pin,
            )
            for irq, pin in _PINS.items()
        ),
    ]
