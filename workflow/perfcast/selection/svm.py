"""Two-class C-SVC with an RBF kernel and a weight for each instance, kept in LIBSVM's model format.

libsvm-official weights classes only. scikit-learn's SVC is LIBSVM with the instance-weight patch, so it
trains, and libsvm-official predicts from the stored text.
"""

from ctypes import POINTER, c_double
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from libsvm import svm, svmutil
from sklearn.svm import SVC

from perfcast.errors import PerfcastError

_NODE = np.dtype([("index", np.intc), ("value", np.float64)], align=True)  # LIBSVM's svm_node


@dataclass(frozen=True)
class Svm:
    """Class 1 is True. `text` is a LIBSVM model file."""

    text: str

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, weights: np.ndarray, gamma: float, cost: float) -> "Svm":
        counts = weights > 0  # a zero weight would make SVC's support vectors point at the wrong rows
        features, labels, weights = (features[counts].astype(float), labels[counts].astype(int), weights[counts])
        if len(np.unique(labels)) < 2:
            # No support vectors: the sign of rho alone decides.
            return cls(_model_text(gamma, 1.0 if labels.any() else -1.0, (0, 0), np.empty(0), features[:0]))
        model = SVC(C=cost, gamma=gamma).fit(features, labels, sample_weight=weights)
        # scikit-learn's positive side is the second class, and LIBSVM's is the first.
        return cls(
            _model_text(gamma, model.intercept_[0], model.n_support_, -model.dual_coef_[0], model.support_vectors_)
        )

    @classmethod
    def load(cls, path: Path) -> "Svm":
        return cls(path.read_text())

    def margins(self, features: np.ndarray) -> np.ndarray:
        """Decision values, positive for class 1."""
        with NamedTemporaryFile("w") as file:
            file.write(self.text)
            file.flush()
            model = svmutil.svm_load_model(file.name)
        if model is None:
            raise PerfcastError("a LIBSVM model file is damaged")
        nodes = np.zeros((len(features), features.shape[1] + 1), _NODE)
        nodes["index"], nodes["value"][:, :-1] = [*range(1, features.shape[1] + 1), -1], features
        margins, value = np.empty(len(features)), c_double()
        for row in range(len(features)):
            svm.libsvm.svm_predict_values(model, nodes[row].ctypes.data_as(POINTER(svm.svm_node)), value)
            margins[row] = -value.value
        return margins

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.margins(features) >= 0


def _model_text(
    gamma: float, rho: float, counts: tuple[int, int], coefficients: np.ndarray, vectors: np.ndarray
) -> str:
    lines = [
        *("svm_type c_svc", "kernel_type rbf", f"gamma {gamma:.17g}", "nr_class 2", f"total_sv {len(vectors)}"),
        *(f"rho {rho:.17g}", "label 0 1", f"nr_sv {counts[0]} {counts[1]}", "SV"),
    ]
    for coefficient, vector in zip(coefficients, vectors, strict=True):
        lines.append(f"{coefficient:.17g} " + " ".join(f"{i}:{value:.17g}" for i, value in enumerate(vector, 1)))
    return "\n".join(lines) + "\n"
