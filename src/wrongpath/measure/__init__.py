"""The measuring commands: each turns a plan into jobs, and their runs into records."""
