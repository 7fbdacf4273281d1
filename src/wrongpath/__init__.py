"""A simulation lab that measures BPF Spectre mitigations."""
