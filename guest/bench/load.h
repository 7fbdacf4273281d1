/* Loading the job's BPF object with libbpf, and filling its maps. */
#ifndef WRONGPATH_LOAD_H
#define WRONGPATH_LOAD_H

struct workload {
	int program_fd;
	unsigned int instructions;
};

/* Each call makes a new copy, with maps of its own. A refusal is reported, and ends the program. */
struct workload load_workload(char **map_names);

#endif
