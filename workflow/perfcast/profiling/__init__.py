"""`perfcast profile` and `perfcast diff` as functions."""
