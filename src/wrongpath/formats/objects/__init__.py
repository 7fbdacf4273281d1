"""A BPF object, rewritten so that libbpf loads it as its own loader would."""
