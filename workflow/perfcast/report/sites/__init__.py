"""Where and why a program misses, for the terminal and as a page.

This runs while the user waits for a profile, so it imports no library heavier than NumPy and jinja2.
"""
