"""The tables that training leaves beside a network's weights."""

LEARNING_CURVE = "curve.parquet"
OUTCOMES = "outcomes.parquet"  # only the forecaster has it
