"""`sweep`: a whole study from one file, on this host or on a cluster."""
