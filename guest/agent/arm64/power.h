#ifndef WRONGPATH_POWER_H
#define WRONGPATH_POWER_H

/* The reboot() command that ends QEMU. */
#define STOP_COMMAND RB_POWER_OFF

#endif
