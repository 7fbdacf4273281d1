# SPDX-License-Identifier: GPL-2.0
ccflags-y += -I$(src)/$(ARCH)

obj-y += barrier.o driver.o host.o policy.o record.o rewrite.o run.o secret.o
obj-y += $(ARCH)/barrier.o $(ARCH)/cpu.o

# The build writes this folder from the manifests.
obj-y += mitigations/
