"""The ARMv8.5 full system."""
