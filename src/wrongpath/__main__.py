"""`python -m wrongpath`."""

from wrongpath.cli import main

main()
