"""The files in a fitted model's folder."""

DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
LEARNING_CURVE = "curve.parquet"
NETWORK_FILES = (DESCRIPTION, WEIGHTS, LEARNING_CURVE)
OUTCOMES = "outcomes.parquet"  # only the forecaster has it
