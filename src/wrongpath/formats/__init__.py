"""File formats: ELF, BTF, captures, cpio, listings, and what engines and guests write."""
