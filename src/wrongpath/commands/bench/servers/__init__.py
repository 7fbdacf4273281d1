"""The cost of a server's requests, with BPF programs attached."""
