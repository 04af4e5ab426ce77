"""Call trees: nested helpers as plain data, and what they mean with unlimited registers."""
