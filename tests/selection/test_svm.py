"""The weighted SVM against libsvm-official's own training and prediction."""

import numpy as np
import pytest
from libsvm import svmutil

from perfcast.selection.svm import Svm


@pytest.mark.parametrize("seed", range(5))
def test_integer_weights_equal_repeated_rows(tmp_path, seed):
    rng = np.random.default_rng(seed)
    features, fresh = rng.uniform(64, 4096, (80, 3)), rng.uniform(64, 4096, (300, 3))
    labels = (features[:, 1] > features[:, 0]) ^ (rng.random(80) < 0.15)
    weights = rng.integers(0, 5, 80)
    model = Svm.fit(features, labels, weights.astype(float), gamma=1e-6, cost=1)

    repeated = np.repeat(labels, weights).astype(int), np.repeat(features, weights, axis=0)
    theirs = svmutil.svm_train(*repeated, "-q -s 0 -t 2 -g 1e-6 -c 1")
    values = np.ravel(svmutil.svm_predict([], fresh, theirs, "-q")[2]) * (1 if theirs.get_labels()[0] == 1 else -1)
    np.testing.assert_allclose(model.margins(fresh), values, atol=0.01)

    (tmp_path / "model").write_text(model.text)
    stored = svmutil.svm_predict([], fresh, svmutil.svm_load_model(str(tmp_path / "model")), "-q")[0]
    assert model.predict(fresh).tolist() == [label == 1 for label in stored]


@pytest.mark.parametrize("label", [True, False])
def test_one_class_gives_a_constant_model(label):
    labels, weights = np.array([label, label, not label]), np.array([1.0, 2.0, 0.0])
    model = Svm.fit(np.eye(3), labels, weights, gamma=1, cost=1)
    assert model.predict(np.eye(3)).tolist() == [label] * 3
