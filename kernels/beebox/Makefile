# SPDX-License-Identifier: GPL-2.0
# The room for the locals of the deepest chain of calls in an SU helper.
locals := -DSU_LOCALS_BYTES=1024
ccflags-y += -I$(src) -I$(src)/$(ARCH) -I$(obj) $(locals)
asflags-y += $(locals)

hardened := su_boxed su_clean su_knocked_out

obj-y += array.o beebox.o box.o calls.o context_skb.o context_tc.o context_xdp.o flow.o frames.o
obj-y += hash.o helpers.o maps.o maps_of_maps.o observe.o operate.o pool.o proxies.o rewrite.o
obj-y += run.o st_maps.o st_print.o st_programs.o su_others.o trie.o verify.o
obj-y += $(ARCH)/jit.o $(hardened:=.o)

# An SU helper must load nothing from the kernel's stack, where a bypassed store would leave it the
# kernel's data. So it gets no callee-saved register.
fixed-arm64 := x19 x20 x21 x22 x23 x24 x25 x26 x27 x28
fixed-x86_64 := rbx rbp r12 r13 r14 r15
su-flags := $(addprefix -ffixed-,$(fixed-$(ARCH))) -fno-jump-tables -fno-stack-protector
su-flags += -fno-tree-loop-distribute-patterns
CFLAGS_su_others.o += $(su-flags) -fomit-frame-pointer -foptimize-sibling-calls

# Linux's own helpers are compiled a second time, through the files in boxed/, and harden/ rewrites
# their assembly. It needs a free register, and each function in one piece.
boxed-flags-arm64 := -ffixed-x18
boxed-flags-x86_64 := -ffixed-r11 -fomit-frame-pointer -maccumulate-outgoing-args
boxed-flags-x86_64 += -mstringop-strategy=libcall
boxed-flags := $(su-flags) $(boxed-flags-$(ARCH)) -fno-reorder-blocks-and-partition -fno-ipa-icf
boxed-flags += -Wno-missing-prototypes -Wno-missing-declarations

strings-arm64 := memcpy memcmp
strings-x86_64 := memcpy_64
strings := $(addprefix boxed/,$(strings-$(ARCH)))

su_boxed := $(addprefix boxed/,library arraymap hashtab lru freelist find_bit packet_copy xdp)
su_boxed += boxed/pool boxed/trie
su_clean := boxed/packet_clean
su_knocked_out := boxed/packet_unmasked
sources := $(su_boxed) $(su_clean) $(su_knocked_out)
$(foreach source,$(sources),$(eval CFLAGS_$(source).o += $(boxed-flags)))
su_boxed += $(strings)
CFLAGS_boxed/library.o += -foptimize-sibling-calls

harden-su_boxed := --prefix beebox_su_
harden-su_clean := --prefix beebox_su_clean_ --only-locals
harden-su_knocked_out := --prefix wrongpath_is_knocked_out_ --only-locals

quiet_cmd_harden = HARDEN  $@
      cmd_harden = $(PYTHON3) -B $(src)/harden/main.py --isa $(ARCH) --header $(src)/su.h \
		   $(harden-$*) $(filter %.s,$^) > $@

$(foreach each,$(hardened),$(eval $(obj)/$(each).S: $($(each):%=$(obj)/%.s)))
$(hardened:%=$(obj)/%.S): $(obj)/%.S: $(src)/su.h $(wildcard $(src)/harden/*.py) FORCE
	$(call if_changed,harden)

# Where it copies through R11, it does not use RCX.
AFLAGS_boxed/memcpy_64.o := -Dr11=rcx
$(foreach source,$(strings),$(eval AFLAGS_$(source).o += -P))
$(strings:%=$(obj)/%.s): $(obj)/boxed/%.s: $(srctree)/arch/$(SRCARCH)/lib/%.S FORCE
	$(call if_changed_dep,cpp_s_S)

# From its larger files, only the functions that are needed.
excerpt-xdp_helpers := /^static unsigned long xdp_get_metalen/,/^}/p; \
		       /^void .bpf_xdp_pointer/,/^}/p; \
		       /^BPF_CALL_.(bpf_xdp_\(adjust_[a-z]*\|[a-z]*_bytes\|get_buff_len\),/,/^}/p
excerpt-free_fields := /^void bpf_obj_free_fields/,/^}/p
excerpt-memcmp := /^__visible int memcmp/,/^}/p
# These get two hooks, which boxed/packet_loads.h explains.
excerpt-packet_loads := s/if (\(headlen - offset >= len\))/if (is_at_hand(offset) \&\& \1)/; \
			s/(data + \(.*\));/(packet_address(data, \1, headlen, len));/; \
			/^static int bpf_skb_load_helper_convert_offset/,/^}/p; \
			/^BPF_CALL_.(bpf_skb_load_helper_/,/^}/p
# sed passes over a line that Linux has reworded, and that load would then have no mask.
check-packet_loads = ; [ $$(grep -c -e is_at_hand -e packet_address $@) = 6 ] || \
	{ echo "error: excerpt-packet_loads in kernels/beebox/Makefile does not fit the" \
	       "bpf_skb_load_helper_* of this Linux or --kernel-patch: edit one to match the other"; exit 1; }
excerpts := xdp_helpers free_fields memcmp packet_loads

quiet_cmd_excerpt = EXCERPT $@
      cmd_excerpt = sed -n '$(excerpt-$*)' $(real-prereqs) > $@ $(check-$*)

$(obj)/xdp_helpers.inc $(obj)/packet_loads.inc: $(srctree)/net/core/filter.c
$(obj)/free_fields.inc: $(srctree)/kernel/bpf/syscall.c
$(obj)/memcmp.inc: $(srctree)/lib/string.c
$(excerpts:%=$(obj)/%.inc): $(obj)/%.inc: FORCE
	$(call if_changed,excerpt)

$(obj)/boxed/library.s: $(obj)/free_fields.inc $(obj)/memcmp.inc
$(obj)/boxed/xdp.s: $(obj)/xdp_helpers.inc
$(addprefix $(obj)/boxed/packet_,copy.s clean.s unmasked.s): $(obj)/packet_loads.inc

targets += $(hardened:=.S) $(sources:=.s) $(strings:=.s) $(excerpts:=.inc)
