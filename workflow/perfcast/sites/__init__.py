"""Profiles: accesses and misses by site, which is one source line of one function."""
