// SPDX-License-Identifier: GPL-2.0
/* From a prog_fd to its program. */
#include <linux/file.h>
#include <net/sock.h>

#include "lab.h"

static int get_socket_filter(struct lab_program *program)
{
	struct sock *sk = program->socket->sk;

	guard(rcu)();
	program->filter = rcu_dereference(sk->sk_filter);
	if (!program->filter)
		return -ENOENT;
	if (!sk_filter_charge(sk, program->filter))
		return -ENOMEM;
	program->prog = program->filter->prog;
	return 0;
}

int lab_get_program(int fd, struct lab_program *program)
{
	int err;

	*program = (struct lab_program) { .seccomp = fd == WRONGPATH_SECCOMP_FD };
	if (program->seccomp) {
		/* It lives as long as the caller does. */
		program->prog = wrongpath_seccomp_prog();
		return program->prog ? 0 : -ENOENT;
	}

	program->socket = sockfd_lookup(fd, &err);
	if (!program->socket) {
		program->prog = bpf_prog_get(fd);
		return PTR_ERR_OR_ZERO(program->prog);
	}
	err = get_socket_filter(program);
	if (err)
		sockfd_put(program->socket);
	return err;
}

void lab_put_program(const struct lab_program *program)
{
	if (program->socket) {
		sk_filter_uncharge(program->socket->sk, program->filter);
		sockfd_put(program->socket);
	} else if (!program->seccomp) {
		bpf_prog_put(program->prog);
	}
}
