# SPDX-License-Identifier: GPL-2.0
ccflags-y += -I$(src)/$(ARCH)

obj-y += calls.o components.o fields.o inner.o maps.o observe.o pool.o rewrite.o run.o
obj-y += safebpf.o verify.o
obj-y += $(ARCH)/jit.o
obj-$(CONFIG_ARM64) += arm64/census.o arm64/memory.o
