"""A selection study of the user's commands: a parameter space, and a command for each algorithm."""
