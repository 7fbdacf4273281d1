"""`validate --bpf`: benchmark BPF programs by BPF_PROG_TEST_RUN, on the host and in the guest."""
