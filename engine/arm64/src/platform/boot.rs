//! Starts a Linux `Image` as the kernel's arm64 boot protocol asks, with a device tree of the board.

use super::{CPU_INTERFACE, DISTRIBUTOR, TIMER_INTERRUPTS, UART, UART_INTERRUPT};
use crate::Arm64;
use vm_fdt::{Error, FdtWriter};
use wrongpath_sim::config::Architecture;
use wrongpath_sim::{Guest, Ram, Registers};
use wrongpath_uop::Reg;

pub const RAM_BASE: u64 = 0x4000_0000;
/// The device tree has the first 2 MiB of RAM, and the kernel follows.
const KERNEL_OFFSET: u64 = 2 << 20;
const MAX_BOOTARGS_BYTES: usize = 2047;

pub fn boot(architecture: &Architecture, image: &[u8], bootargs: &str) -> Result<Guest<Arm64>, String> {
    if image.get(56..60) != Some(b"ARM\x64") {
        return Err("the kernel is not an uncompressed arm64 Image".into());
    }
    if bootargs.len() > MAX_BOOTARGS_BYTES {
        return Err(format!("the boot arguments are longer than {MAX_BOOTARGS_BYTES} bytes"));
    }
    let header = |at: usize| u64::from_le_bytes(image[at..at + 8].try_into().expect("eight bytes"));
    let offset = KERNEL_OFFSET.saturating_add(header(8));
    let needed = offset.saturating_add(header(16).max(image.len() as u64));
    let mut ram = Ram::new(RAM_BASE, architecture.memory_mib << 20);
    if needed > ram.size() {
        return Err(format!(
            "the kernel needs {} MiB, which is more than memory.size_mib",
            needed.div_ceil(1 << 20)
        ));
    }
    let tree = device_tree(ram.size(), bootargs)
        .map_err(|error| format!("cannot write the device tree: {error}"))?;
    ram.slice_mut(RAM_BASE, tree.len()).copy_from_slice(&tree);
    ram.slice_mut(RAM_BASE + offset, image.len()).copy_from_slice(image);
    let mut registers = Registers::at(RAM_BASE + offset);
    registers.set(Reg::int(0), RAM_BASE);
    Ok(Guest::new(Arm64::reset(architecture)?, registers, ram, 0))
}

fn node(
    tree: &mut FdtWriter,
    name: &str,
    fill: impl FnOnce(&mut FdtWriter) -> Result<(), Error>,
) -> Result<(), Error> {
    let node = tree.begin_node(name)?;
    fill(tree)?;
    tree.end_node(node)
}

fn device_tree(ram_bytes: u64, bootargs: &str) -> Result<Vec<u8>, Error> {
    const GIC: u32 = 1;
    const CLOCK: u32 = 2;
    // The kind, the number within the kind, and "level, active high".
    let interrupt = |number: u32| if number < 32 { [1, number - 16, 0x104] } else { [0, number - 32, 4] };
    let mut tree = FdtWriter::new()?;
    node(&mut tree, "", |root| {
        root.property_string("compatible", "linux,dummy-virt")?;
        root.property_string("model", "wrongpath")?;
        root.property_u32("#address-cells", 2)?;
        root.property_u32("#size-cells", 2)?;
        root.property_u32("interrupt-parent", GIC)?;
        node(root, "chosen", |chosen| {
            chosen.property_string("bootargs", bootargs)?;
            chosen.property_string("stdout-path", &format!("/serial@{UART:x}"))
        })?;
        node(root, &format!("memory@{RAM_BASE:x}"), |memory| {
            memory.property_string("device_type", "memory")?;
            memory.property_array_u64("reg", &[RAM_BASE, ram_bytes])
        })?;
        node(root, "cpus", |cpus| {
            cpus.property_u32("#address-cells", 1)?;
            cpus.property_u32("#size-cells", 0)?;
            node(cpus, "cpu@0", |cpu| {
                cpu.property_string("device_type", "cpu")?;
                cpu.property_string("compatible", "arm,armv8")?;
                cpu.property_u32("reg", 0)
            })
        })?;
        node(root, &format!("interrupt-controller@{DISTRIBUTOR:x}"), |gic| {
            gic.property_string("compatible", "arm,cortex-a15-gic")?;
            gic.property_null("interrupt-controller")?;
            gic.property_u32("#interrupt-cells", 3)?;
            gic.property_array_u64("reg", &[DISTRIBUTOR, 0x1000, CPU_INTERFACE, 0x2000])?;
            gic.property_phandle(GIC)
        })?;
        node(root, "timer", |timer| {
            timer.property_string("compatible", "arm,armv8-timer")?;
            timer.property_null("always-on")?;
            // The secure and hypervisor timers are not there, but have their places in the list.
            let numbers = [29, TIMER_INTERRUPTS[0], TIMER_INTERRUPTS[1], 26];
            timer.property_array_u32("interrupts", numbers.map(interrupt).as_flattened())
        })?;
        node(root, "clock", |clock| {
            clock.property_string("compatible", "fixed-clock")?;
            clock.property_u32("#clock-cells", 0)?;
            clock.property_u32("clock-frequency", 24_000_000)?;
            clock.property_phandle(CLOCK)
        })?;
        node(root, &format!("serial@{UART:x}"), |uart| {
            uart.property_string_list("compatible", vec!["arm,pl011".into(), "arm,primecell".into()])?;
            uart.property_array_u64("reg", &[UART, 0x1000])?;
            uart.property_array_u32("interrupts", &interrupt(UART_INTERRUPT))?;
            uart.property_array_u32("clocks", &[CLOCK, CLOCK])?;
            uart.property_string_list("clock-names", vec!["uartclk".into(), "apb_pclk".into()])
        })
    })?;
    tree.finish()
}
