#ifndef WRONGPATH_POWER_H
#define WRONGPATH_POWER_H

/* The reboot() command that ends QEMU. Without ACPI a PC cannot power off, but it can reset. */
#define STOP_COMMAND RB_AUTOBOOT

#endif
