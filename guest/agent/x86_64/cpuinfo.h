#ifndef WRONGPATH_CPUINFO_H
#define WRONGPATH_CPUINFO_H

/* How the line of /proc/cpuinfo that lists the features starts. */
#define CPUINFO_FEATURES "\nflags"

#endif
