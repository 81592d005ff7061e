"""Accesses in, exact LRU misses by window out."""
