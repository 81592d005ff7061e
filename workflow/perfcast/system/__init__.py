"""The machine, its processes and threads, and progress on its terminal."""
