"""Events in, exact LRU misses out: by window at every size, or by label in a hierarchy."""
