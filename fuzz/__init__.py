"""What judges: oracles, targets, the reducer, the fault zoo and the command line."""
