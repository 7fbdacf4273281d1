"""Packing a study into one file, and running it again from that file alone."""
