# SPDX-License-Identifier: GPL-2.0
obj-y += barrier.o driver.o host.o policy.o record.o rewrite.o run.o secret.o
obj-y += $(SRCARCH)/barrier.o $(SRCARCH)/cpu.o

# The build writes this folder from the manifests.
obj-y += mitigations/
