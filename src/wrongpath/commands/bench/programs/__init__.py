"""The cost of a BPF program by itself."""
