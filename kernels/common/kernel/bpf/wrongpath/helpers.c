// SPDX-License-Identifier: GPL-2.0
/* The lab's helpers for measurements: WRONGPATH_PREAD_HELPER, and the empty ones. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/wrongpath_sandbox.h>
#include <uapi/linux/wrongpath.h>

static_assert(BPF_FUNC_wrongpath_pread == WRONGPATH_PREAD_HELPER);
static_assert(BPF_FUNC_wrongpath_empty_in == WRONGPATH_EMPTY_IN_HELPER);
static_assert(BPF_FUNC_wrongpath_empty_2in_2ex == WRONGPATH_EMPTY_2IN_2EX_HELPER);

BPF_CALL_4(wrongpath_pread, int, fd, void *, buffer, u32, bytes, loff_t, offset)
{
	CLASS(fd, opened)(fd);
	struct file *file = fd_file(opened);

	if (!file || !(file->f_mode & FMODE_READ))
		return -EBADF;
	/* kernel_read() warns of a file that can only read into user memory. */
	if (offset < 0 || !S_ISREG(file_inode(file)->i_mode) || !file->f_op->read_iter ||
	    file->f_op->read)
		return -EINVAL;
	return kernel_read(file, buffer, bytes, &offset);
}

const struct bpf_func_proto wrongpath_pread_proto = {
	.func		= wrongpath_pread,
	.might_sleep	= true,
	.ret_type	= RET_INTEGER,
	.arg1_type	= ARG_ANYTHING,
	.arg2_type	= ARG_PTR_TO_MEM | MEM_WRITE,
	.arg3_type	= ARG_CONST_SIZE_OR_ZERO,
	.arg4_type	= ARG_ANYTHING,
};

BPF_CALL_0(wrongpath_empty)
{
	return 0;
}

#define EMPTY(...)	{ .func = wrongpath_empty, .ret_type = RET_INTEGER, __VA_ARGS__ }
#define WORD		(ARG_PTR_TO_FIXED_SIZE_MEM | MEM_RDONLY)

const struct bpf_func_proto wrongpath_empty_protos[] = {
	EMPTY(.arg_type = { WORD }, .arg_size = { sizeof(u64) }),
	EMPTY(.arg_type = { ARG_PTR_TO_CTX }),
	EMPTY(.arg_type = { WORD, ARG_PTR_TO_CTX }, .arg_size = { sizeof(u64) }),
	EMPTY(.arg_type = { WORD, WORD, ARG_PTR_TO_CTX, ARG_PTR_TO_CTX },
	      .arg_size = { sizeof(u64), sizeof(u64) }),
};
