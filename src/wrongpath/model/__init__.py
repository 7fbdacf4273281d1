"""What every layer speaks of: machines, experiments, a run's result and the base of a record."""
