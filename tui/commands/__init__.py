"""The subcommands of `stumpwork`.

NumPy, Rich and the questions are imported lazily, so that `--help` loads none of them and
`tui.cli.main` can set the BLAS and OpenMP thread limits before NumPy reads them.
"""
