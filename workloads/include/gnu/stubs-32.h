/* The x86 C library asks for this when it sees no 64-bit x86 compiler. BPF needs nothing of it. */
