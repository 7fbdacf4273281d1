"""Code for people to read: from an address to its native instruction, BPF and source line."""
