"""Two-class C-SVC with an RBF kernel and a weight for each instance, kept in LIBSVM's model format.

libsvm-official weights classes only. scikit-learn's SVC is LIBSVM with the instance-weight patch, so it
trains, and libsvm-official reads the stored text.
"""

import re
from ctypes import POINTER, c_double
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import numpy as np
import sklearn
from libsvm import svm, svmutil
from sklearn.svm import SVC

from perfcast.errors import PerfcastError

_NODE = np.dtype([("index", np.intc), ("value", np.float64)], align=True)  # LIBSVM's svm_node


class Dual(NamedTuple):
    """The margin for class 1 is kernel @ coefficients + offset, with a coefficient for every training instance."""

    coefficients: np.ndarray
    offset: float


def solve(inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, cost: float, gamma: float | None = None) -> Dual:
    """`inputs` are features, or without `gamma` the kernel matrix."""
    rows = np.flatnonzero(weights > 0)  # a zero weight would make SVC's support vectors point at the wrong rows
    coefficients = np.zeros(len(labels))
    if labels[rows].all() or not labels[rows].any():
        return Dual(coefficients, float(np.sign(labels[rows].sum() - len(rows) / 2)))
    if len(rows) < len(labels):
        inputs = inputs[rows] if gamma else inputs[np.ix_(rows, rows)]
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        model = SVC(C=cost, gamma=gamma or 1.0, kernel="rbf" if gamma else "precomputed", random_state=0)
        model.fit(inputs, labels[rows].astype(int), sample_weight=weights[rows])
    coefficients[rows[model.support_]] = model.dual_coef_[0]
    return Dual(coefficients, model.intercept_[0])


@dataclass(frozen=True)
class Svm:
    """Class 1 is True. `text` is a LIBSVM model file."""

    text: str

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, weights: np.ndarray, gamma: float, cost: float) -> Svm:
        return cls.of(solve(features.astype(float), labels, weights, cost, gamma), features, gamma)

    @classmethod
    def of(cls, dual: Dual, vectors: np.ndarray, gamma: float) -> Svm:
        """LIBSVM lists class 0's vectors first, and its margin is positive for that class."""
        first, second = np.flatnonzero(dual.coefficients < 0), np.flatnonzero(dual.coefficients > 0)
        lines = [
            *("svm_type c_svc", "kernel_type rbf", f"gamma {gamma:.17g}", "nr_class 2"),
            *(f"total_sv {len(first) + len(second)}", f"rho {dual.offset:.17g}", "label 0 1"),
            *(f"nr_sv {len(first)} {len(second)}", "SV"),
        ]
        digits = 9 if vectors.dtype == np.float32 else 17  # enough to read each value back exactly
        line = " ".join(["%.17g", *(f"{place + 1}:%.{digits}g" for place in range(vectors.shape[1]))])
        lines += [line % (-dual.coefficients[row], *vectors[row].tolist()) for row in (*first, *second)]
        return cls("\n".join(lines) + "\n")

    @classmethod
    def load(cls, path: Path) -> Svm:
        text = path.read_text()
        # LIBSVM takes the count of vectors on trust, and reads past the end of a file that has fewer.
        whole = re.fullmatch(r".*\ntotal_sv (\d+)\n.*?\nSV\n((?:.*\n)?)", text, re.DOTALL)
        if not whole or int(whole[1]) != whole[2].count("\n"):
            raise PerfcastError(f"{path} is damaged: get it again, or make it again")
        return cls(text)

    def _model(self) -> Any:
        with NamedTemporaryFile("w") as file:
            file.write(self.text)
            file.flush()
            model = svmutil.svm_load_model(file.name)
        if model is None:
            raise PerfcastError("a LIBSVM model file is damaged")
        return model

    def parts(self, width: int) -> tuple[Dual, np.ndarray, float]:
        """The dual over the support vectors, those vectors, and gamma."""
        model = self._model()
        vectors = [[vector.get(place + 1, 0) for place in range(width)] for vector in model.get_SV()]
        dual = Dual(-np.array(model.get_sv_coef(), float).ravel(), model.rho[0])
        return dual, np.reshape(vectors, (-1, width)), model.param.gamma

    def margins(self, features: np.ndarray) -> np.ndarray:
        """Decision values, positive for class 1."""
        model = self._model()
        nodes = np.zeros((len(features), features.shape[1] + 1), _NODE)
        nodes["index"], nodes["value"][:, :-1] = [*range(1, features.shape[1] + 1), -1], features
        margins, value = np.empty(len(features)), c_double()
        for row in range(len(features)):
            svm.libsvm.svm_predict_values(model, nodes[row].ctypes.data_as(POINTER(svm.svm_node)), value)
            margins[row] = -value.value
        return margins

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.margins(features) >= 0
