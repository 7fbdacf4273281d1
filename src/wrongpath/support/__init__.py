"""Plumbing that knows nothing of the lab: errors, the cache, files, processes and progress."""
