"""What a selector is worth, for `select` and for every study that trains one."""
