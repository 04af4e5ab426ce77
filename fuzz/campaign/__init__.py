"""A campaign folder: reproducers at its top, a record of each run in `runs/`, and the corpus in `corpus/`."""
