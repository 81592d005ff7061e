"""Selection studies of the user's own code: a parameter space, and a command for each algorithm."""
