"""How predictable a miss rate is: series, the models that are scored on them, and the forecaster that users keep."""
