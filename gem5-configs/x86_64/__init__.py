"""The x86-64 full system."""
