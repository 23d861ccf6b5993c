"""`python -m tui` is the same as `stumpwork`."""

from tui.cli import main

main()
