import inspect
import pickle
import pydoc
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from spatial_learn import core
from spatial_learn.core.learn.options import Options, SharedOptions

RANDOM = np.random.default_rng(0)
XY, FRAME = RANDOM.random((150, 2)) * 1000, pd.DataFrame(RANDOM.normal(size=(150, 3)), columns=["a", "b", "c"])
IS_HIGH = 3 * FRAME["c"].to_numpy() + RANDOM.logistic(size=150) > 0
LEARNERS = [core.slx_classify, core.logistic_regression, core.sar_classify]
CLASSIFIERS = [core.SLXClassifier, core.LogisticClassifier, core.SARClassifier]


def test_every_public_name_is_there_and_documented():
    assert all(inspect.getdoc(getattr(core, name)) for name in core.__all__)
    assert not hasattr(core, "no_such_name")


def test_the_typed_options_are_the_real_ones():
    typed = {name: kind.__forward_arg__ for name, kind in SharedOptions.__annotations__.items()}
    assert typed == {field.name: field.type for field in fields(Options)}


@pytest.mark.parametrize("learner", LEARNERS)
def test_help_tells_every_option(learner):
    names = list(inspect.signature(learner).parameters)
    assert {"folds", "seed", "progress"} < set(names)
    assert [name for name in names if f"    {name}: " not in inspect.getdoc(learner)] == []
    assert "test_size: float = 0.2" in pydoc.render_doc(learner).replace("'", "")  # 3.12 quotes the type


@pytest.mark.parametrize("learner", LEARNERS)
def test_too_few_names_are_refused(learner):
    with pytest.raises(core.InputError, match="2 names for 3 columns"):
        learner(FRAME.to_numpy(), IS_HIGH, XY, names=["a", "b"])


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_data_frame_names_the_fields_and_is_matched_by_name(learner):
    result = learner(FRAME, pd.Series(IS_HIGH, name="high"), XY, validation="none", diagnose=False)
    assert (result.model.target, result.model.fields.numbers) == ("high", ("a", "b", "c"))
    shuffled = FRAME[["c", "a", "b"]].assign(note="text")
    applied = core.apply_classifier(result.model, core.Features(shuffled, XY))
    np.testing.assert_allclose(applied.probabilities, result.probabilities, atol=1e-12)
    with pytest.raises(core.InputError, match="lack the model's fields 'c'"):
        core.apply_classifier(result.model, core.Features(FRAME.rename(columns={"c": "d"}), XY))


@pytest.mark.parametrize("estimator", [*CLASSIFIERS, core.KMeansClusterer])
def test_a_fitted_estimator_can_be_pickled(estimator):
    X = FRAME.assign(x=XY[:, 0], y=XY[:, 1])  # noqa: N806
    fitted = estimator().fit(X, IS_HIGH)
    again = pickle.loads(pickle.dumps(fitted))
    assert (again.predict(X[X.columns[::-1]]) == fitted.predict(X)).all() and again.summary() == fitted.summary()


@pytest.mark.parametrize(
    "labels",
    [
        np.array([1.0, 2.0]),
        np.array([3, 7], dtype=np.int8),
        np.array([False, True]),
        np.array([" low", "High "]),
        np.array(["01", "1b"], dtype=object),
        np.array([0, "some"], dtype=object),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(labels):
    y = labels[IS_HIGH.astype(int)]
    fitted = core.LogisticClassifier().fit(FRAME, y)
    predicted = fitted.predict(FRAME)
    assert predicted.dtype == y.dtype and (predicted == y).mean() > 0.8
    assert (fitted.classes_[fitted.predict_proba(FRAME).argmax(axis=1)] == predicted).all()


@pytest.mark.filterwarnings("ignore:X has only two columns")
@parametrize_with_checks(
    [
        core.SLXClassifier(),
        core.SARClassifier(method="fast"),
        core.LogisticClassifier(),
        core.KMeansClusterer(),
        core.BoostedClassifier(folds=2),
        core.BoostedRegressor(folds=2),
    ]
)
@pytest.mark.slow
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
