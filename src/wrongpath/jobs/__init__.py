"""What the commands' jobs are made of: compiled programs, their inputs, and the archive."""
