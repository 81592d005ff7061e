"""How predictable a miss rate is: series, forecasters and their scores."""
