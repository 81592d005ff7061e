"""The programs of a cache study, and the inputs of the default ones."""
