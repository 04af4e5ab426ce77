"""A run: batches of cases, shared among worker processes, and the findings that come of them."""
