"""Sampled simulation by SimPoint's method, for any job that marks a region."""
