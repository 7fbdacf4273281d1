"""Work that takes several commands: sweeps, the demo, and the papers' claims."""
