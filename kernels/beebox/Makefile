# SPDX-License-Identifier: GPL-2.0
ccflags-y += -I$(src)/$(ARCH)

su := su_maps.o su_others.o

obj-y += array.o array_of_maps.o beebox.o box.o context_skb.o context_xdp.o flow.o frames.o
obj-y += hash.o helpers.o maps.o rewrite.o verify.o $(su) $(ARCH)/jit.o

# An SU helper must load nothing from the kernel's stack, where a bypassed store would leave it the
# kernel's data. So it gets no callee-saved register, and calls no library function.
fixed-arm64 := x19 x20 x21 x22 x23 x24 x25 x26 x27 x28
fixed-x86_64 := rbx rbp r12 r13 r14 r15
su-flags := $(addprefix -ffixed-,$(fixed-$(ARCH))) -fomit-frame-pointer -foptimize-sibling-calls
su-flags += -fno-jump-tables -fno-tree-loop-distribute-patterns -fno-stack-protector
$(foreach object,$(su),$(eval CFLAGS_$(object) += $(su-flags)))
