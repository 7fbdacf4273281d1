"""`validate --programs`: Debian's programs, as the same binaries on the host and in the guest."""
