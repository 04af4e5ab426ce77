"""Real compilers as targets: programs go out as source text and come back as machine code."""
