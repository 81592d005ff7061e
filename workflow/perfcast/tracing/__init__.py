"""Where accesses come from: programs run under Valgrind, and saved traces."""
