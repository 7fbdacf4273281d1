"""One folder for each command that measures. `registry` finds them."""
