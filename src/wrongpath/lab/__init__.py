"""Running an experiment: its plan, its runs and its records. Nothing here knows a command."""
