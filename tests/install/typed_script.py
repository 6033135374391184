"""What a user's mypy makes of the installed package. The lint checks this script, and nothing runs it.

Each wrong call names the error that it must give: mypy complains of an ignore that it did not need.
"""

from typing import assert_type

from spatial_learn import core
from spatial_learn.core import SLXClassifier

xy, values, labels = [[0.0, 0.0], [1.0, 0.0], [3.0, 0.0]], [1.0, 2.0, 4.0], ["wet", "dry", "wet"]

core.local_moran(values, xy, core.Neighbours("queen"), permutations=99, correction="fdr")
core.kmeans_cluster(xy, method="silhouette")
trained = core.slx_classify(values, labels, xy, balance="smote", seed=1)
assert_type(trained.accuracy, float)
core.save_model(trained.model, "model.json")
SLXClassifier(balance="smote").fit(xy, labels)

core.no_such_name(1)  # type: ignore[attr-defined]
core.local_moran(values, xy, permutation=99)  # type: ignore[call-arg]
core.slx_classify(values, labels, xy, ballance="smote")  # type: ignore[call-arg]
SLXClassifier(ballance="smote")  # type: ignore[call-arg]
core.Neighbours("king")  # type: ignore[arg-type]
core.kmeans_cluster(xy, method="knee")  # type: ignore[arg-type]
core.slx_classify(values, labels, xy, balance="more")  # type: ignore[arg-type]
