"""Timing algorithms on instances: every trial of every one, or only those that are worth their time."""
