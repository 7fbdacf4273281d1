"""The measuring commands, a folder each."""
