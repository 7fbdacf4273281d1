// SPDX-License-Identifier: GPL-2.0
/* Finding types in the running kernel's BTF. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "unverified.h"

static const struct btf_header *header;

void read_kernel_types(void)
{
	int fd = must(open("/sys/kernel/btf/vmlinux", O_RDONLY), "open the kernel's types");
	struct stat status;
	char *bytes;

	must(fstat(fd, &status), "measure the kernel's types");
	bytes = malloc(status.st_size);
	for (long at = 0; at < status.st_size;)
		at += must(read(fd, bytes + at, status.st_size - at), "read the kernel's types");
	close(fd);
	header = (void *)bytes;
}

static bool is_named(__u32 offset, const char *name)
{
	return !strcmp((char *)header + header->hdr_len + header->str_off + offset, name);
}

static const struct btf_type *next_type(const struct btf_type *type)
{
	/* The words that follow a type: so many once, and so many for each of its members. */
	static const struct {
		int once, each;
	} words[NR_BTF_KINDS] = {
		[BTF_KIND_INT] = { 1 }, [BTF_KIND_ARRAY] = { 3 }, [BTF_KIND_VAR] = { 1 },
		[BTF_KIND_DECL_TAG] = { 1 }, [BTF_KIND_STRUCT] = { 0, 3 }, [BTF_KIND_UNION] = { 0, 3 },
		[BTF_KIND_ENUM] = { 0, 2 }, [BTF_KIND_ENUM64] = { 0, 3 },
		[BTF_KIND_FUNC_PROTO] = { 0, 2 }, [BTF_KIND_DATASEC] = { 0, 3 },
	};
	int kind = BTF_INFO_KIND(type->info);

	return (void *)((__u32 *)(type + 1) + words[kind].once +
			words[kind].each * BTF_INFO_VLEN(type->info));
}

static const struct btf_type *find(int kind, const char *name, int *id)
{
	const struct btf_type *type = (void *)header + header->hdr_len + header->type_off;
	const void *end = (void *)type + header->type_len;

	for (*id = 1; (void *)type < end; type = next_type(type), ++*id)
		if (BTF_INFO_KIND(type->info) == kind && is_named(type->name_off, name))
			return type;
	must(-1, name);
	return NULL;
}

int kernel_type(int kind, const char *name)
{
	int id;

	find(kind, name, &id);
	return id;
}

int task_offset(const char *field)
{
	int id;
	const struct btf_type *task = find(BTF_KIND_STRUCT, "task_struct", &id);
	const struct btf_member *members = (void *)(task + 1);

	for (int i = 0; i < BTF_INFO_VLEN(task->info); i++)
		if (is_named(members[i].name_off, field))
			return BTF_MEMBER_BIT_OFFSET(members[i].offset) / 8;
	return must(-1, field);
}
