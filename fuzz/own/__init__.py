"""The boundary to code of the user's own: what it takes, and whether what it returns is well formed."""
