"""The tables that the study of phases writes, by their names in a results folder's cache/."""

TABLES = ("phases", "phase_functions", "surprise", "traits", "trait_correlations")
