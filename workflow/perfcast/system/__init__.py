"""The machine, its processes and threads, and where perfcast lies on it."""
