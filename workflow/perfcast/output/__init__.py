"""Outputs that appear whole or not at all, and that replace only what perfcast wrote. Also lists in messages."""
