"""What a guest reports of itself and of its programs."""
