"""The device tree: one CPU, RAM, the GIC, the timer and one UART.

gem5 can describe the whole board, but the guest would then probe devices that it has on no other
engine.
"""

from pathlib import Path
from typing import Any

from m5.util.fdthelper import Fdt, FdtNode, FdtProperty, FdtPropertyStrings, FdtPropertyWords

_GIC, _CLOCK = 1, 2  # phandles
_SPI, _PPI = 0, 1
_FIRST_SPI, _FIRST_PPI = 32, 16
_LEVEL_HIGH, _LEVEL_LOW_ON_CPU0 = 0x4, 0x108


def _node(name: str, properties: dict[str, list[Any]], *children: Any) -> Any:
    node = FdtNode(name)
    for key, values in properties.items():
        if not values:
            node.append(FdtProperty(key))
        elif isinstance(values[0], str):
            node.append(FdtPropertyStrings(key, values))
        else:
            node.append(FdtPropertyWords(key, values))
    for child in children:
        node.append(child)
    return node


def _reg(address: Any, size: int) -> list[int]:
    return [*divmod(int(address), 1 << 32), *divmod(size, 1 << 32)]


def write(system: Any, path: Path) -> None:
    board, ram = system.realview, system.mem_ranges[0]
    gic, timer, uart = board.gic, board.generic_timer, board.uart[0]
    lines = (timer.int_el3_phys, timer.int_el1_phys, timer.int_el1_virt, timer.int_el2_ns_phys)
    root = _node(
        "/",
        {
            "compatible": ["wrongpath,gem5"],
            "#address-cells": [2],
            "#size-cells": [2],
            "interrupt-parent": [_GIC],
        },
        _node(
            "cpus",
            {"#address-cells": [1], "#size-cells": [0]},
            _node("cpu@0", {"device_type": ["cpu"], "compatible": ["arm,armv8"], "reg": [0]}),
        ),
        _node(
            f"memory@{int(ram.start):x}",
            {"device_type": ["memory"], "reg": _reg(ram.start, int(ram.size()))},
        ),
        _node(
            f"interrupt-controller@{int(gic.dist_addr):x}",
            {
                "compatible": ["arm,cortex-a15-gic"],
                "interrupt-controller": [],
                "#interrupt-cells": [3],
                "#address-cells": [0],
                "reg": _reg(gic.dist_addr, 0x1000) + _reg(gic.cpu_addr, 0x2000),
                "phandle": [_GIC],
            },
        ),
        _node(
            "timer",
            {
                "compatible": ["arm,armv8-timer"],
                "always-on": [],
                "interrupts": [
                    cell
                    for line in lines
                    for cell in (_PPI, int(line.num) - _FIRST_PPI, _LEVEL_LOW_ON_CPU0)
                ],
            },
        ),
        _node(
            "clock",
            {
                "compatible": ["fixed-clock"],
                "#clock-cells": [0],
                "clock-frequency": [24_000_000],
                "phandle": [_CLOCK],
            },
        ),
        _node(
            f"serial@{int(uart.pio_addr):x}",
            {
                "compatible": ["arm,pl011", "arm,primecell"],
                "reg": _reg(uart.pio_addr, 0x1000),
                "interrupts": [_SPI, int(uart.interrupt.num) - _FIRST_SPI, _LEVEL_HIGH],
                "clocks": [_CLOCK, _CLOCK],
                "clock-names": ["uartclk", "apb_pclk"],
            },
        ),
    )
    tree = Fdt()
    tree.add_rootnode(root)
    tree.writeDtbFile(str(path))
