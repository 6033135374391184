import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from spatial_learn import core

RANDOM = np.random.default_rng(0)
XY, VALUES = RANDOM.random((500, 2)) * 1000, RANDOM.normal(size=(500, 2))
TARGET = np.where(
    VALUES[:, 0] + 6 * core.spatial_lag(VALUES, XY).numbers[:, 1] + RANDOM.logistic(size=500) / 2 > 0, "Yes", "no"
)
X = np.hstack([VALUES, XY])


@pytest.mark.parametrize("estimator", [core.SLXClassifier(), core.SARClassifier(lag_fields=("x2",))])
def test_spatial_classifiers_work_in_a_pipeline_and_beat_the_plain_one(estimator):
    spatial = cross_val_score(make_pipeline(FunctionTransformer(), estimator), X, TARGET, cv=3, scoring="roc_auc")
    plain = cross_val_score(
        make_pipeline(StandardScaler(), core.LogisticClassifier()), VALUES, TARGET, cv=3, scoring="roc_auc"
    )
    assert spatial.mean() > plain.mean() + 0.1


def test_the_estimator_gives_what_the_function_gives():
    expected = core.slx_classify(VALUES, TARGET, XY)
    fitted = clone(core.SLXClassifier()).fit(VALUES, TARGET, XY)
    assert fitted.classes_.tolist() == ["Yes", "no"]
    np.testing.assert_allclose(fitted.predict_proba(X[:5]), expected.probabilities[:5, ::-1])
    assert (fitted.fit_predict(X, TARGET) == expected.predicted).all()
    assert fitted.score(X, TARGET) == (expected.predicted == TARGET).mean()
    assert "SLX-x2" in fitted.summary()


def test_lags_can_come_from_the_input_instead():
    fitted = core.SLXClassifier(lags_from="input").fit(X, TARGET)
    elsewhere = X + [0, 0, 1e6, 0]
    np.testing.assert_allclose(fitted.predict_proba(elsewhere), fitted.predict_proba(X))


def test_a_grid_search_finds_the_degree():
    search = GridSearchCV(core.LogisticClassifier(), {"degree": [1, 2]}, cv=3).fit(VALUES, np.hypot(*VALUES.T) > 1)
    assert search.best_params_ == {"degree": 2}


def test_the_clusterer_in_a_pipeline():
    blobs = np.repeat([[0, 0], [20, 0], [0, 20]], [250, 150, 100], axis=0) + VALUES
    pipeline = make_pipeline(StandardScaler(), core.KMeansClusterer())
    assert pipeline.fit_predict(blobs).tolist() == pipeline.predict(blobs).tolist() == [0] * 250 + [1] * 150 + [2] * 100
    assert pipeline.score(blobs) == pytest.approx(-pipeline[-1].inertia_) and "3 clusters" in pipeline[-1].summary()


def test_data_frames_are_read_by_column_name_and_their_missing_labels_are_unlabelled():
    frame = pd.DataFrame(VALUES, columns=["a", "b"])
    target = pd.Series(VALUES[:, 0] + VALUES[::-1, 1] > 0, dtype="Int64").where(np.arange(500) % 2 == 0)
    fitted = core.LogisticClassifier().fit(frame, target)
    assert fitted.classes_.tolist() == [0, 1]
    assert fitted.score(frame[["b", "a"]], target) == fitted.result_.accuracy
