"""What a case reached, and how cases that reached something new are kept and mutated."""
