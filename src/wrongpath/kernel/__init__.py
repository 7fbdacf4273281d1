"""Building the guest's kernel, and its command line."""
