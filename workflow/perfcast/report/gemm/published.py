"""Spillinger et al.'s figures for their three machines."""

MACHINES = ("Hopper (paper)", "Emerald (paper)", "Boxboro (paper)")
HARDWARE = ((24, 24, "AMD Magny-Cours"), (32, 64, "Intel Xeon X7560"), (40, 80, "Intel Xeon E7-4860"))
LARGEST_GAP = 11  # CARMA over MKL, on Boxboro
SHAPES_TO_LEVEL_OFF = (100, 200)

# In percent. The paper prints loss under best with a minus sign.
VARIATION = (8, 5, 11)
WEIGHTED = {
    "accuracy": (86.8, 87.0, 84.6),
    "vs_carma": (10.8, 10.5, 9.1),
    "vs_blas": (14.1, 11.7, 25.7),
    "gain_over_worst": (26.3, 23.4, 36.3),
    "loss_under_best": (1.4, 1.1, 1.5),
    "misclassification_error": (13.7, 12.3, 12.7),
    "correct_gain": (30.4, 26.8, 42.9),
}
UNWEIGHTED = {
    "vs_carma": (9.7, 10.0, 9.0),
    "vs_blas": (12.5, 10.7, 25.5),
    "gain_over_worst": (24.8, 22.4, 36.1),
    "loss_under_best": (2.5, 1.6, 1.7),
}


def span(name: str) -> str:
    """Of one of the weighted SVM's statistics, over the machines."""
    return f"{min(WEIGHTED[name])}% to {max(WEIGHTED[name])}%"
