"""A results folder: where its files lie, the config that it answers, and how to read it. Nothing here schedules."""
