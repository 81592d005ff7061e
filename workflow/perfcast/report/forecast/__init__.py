"""How predictable miss rates are, for `forecast` and for the cache study."""
