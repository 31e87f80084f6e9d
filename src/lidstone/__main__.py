"""`python -m lidstone`."""

from lidstone.cli import main

main()
