/* Loading the job's program. Each call makes a new copy. A refusal is reported, and ends us. */
#ifndef WRONGPATH_LOAD_H
#define WRONGPATH_LOAD_H

#include <linux/bpf.h>
#include <stdbool.h>

struct copy {
	int program_fd;			/* as the lab driver takes it */
	unsigned int instructions;
	unsigned int verified;		/* instructions that the verifier went through */
	struct bpf_object *object;	/* with this copy's own maps; NULL for a filter */
};

/* The program of this name in the job's object, with its maps filled. */
struct copy load_object(enum bpf_prog_type type, const char *name);
/* On a socket that receives nothing yet. A packet socket takes CAP_NET_RAW. */
struct copy load_classic_filter(bool on_packet_socket);
/* It filters this process from now on. */
struct copy load_seccomp_filter(void);

#endif
