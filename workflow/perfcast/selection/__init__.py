"""Choosing an algorithm for each instance, from timings."""
