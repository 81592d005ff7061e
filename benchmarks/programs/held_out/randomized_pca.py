"""Find 150 eigenfaces of 4,000 float32 images of 64 by 64 pixels, fold by fold, and print their mean variance."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold

rng = np.random.default_rng(0)
parts = rng.standard_normal((300, 4096), np.float32) / np.arange(1, 301, dtype=np.float32)[:, None] ** 0.5
images = rng.standard_normal((4000, 300), np.float32) @ parts
variances = []
for train, test in KFold(4).split(images):
    model = PCA(150, svd_solver="randomized", random_state=0).fit(images[train])
    variances.append(model.transform(images[test]).var(axis=0).sum())
print(np.mean(variances))
