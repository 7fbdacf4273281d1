"""Cross-building the guest's programs, and fetching its files from Debian."""
