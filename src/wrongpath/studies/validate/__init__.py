"""`validate`: the same code on the host's processor and on the engines."""
