import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairbench import FairClassifier, FairEncoder
from tests.people import people

ROWS = people(1500).drop(columns="id")
X, Y, S = ROWS.drop(columns=["hired", "sex"]), ROWS.hired, ROWS.sex


@pytest.mark.filterwarnings("ignore:With no sensitive_features")
@parametrize_with_checks([FairClassifier(settings={"hidden": [16], "lr": 0.03}, max_steps=15)])
def test_scikit_learns_checks(estimator, check, short_probe):
    check(estimator)


@pytest.mark.parametrize("method", ["fades-plus", "fair-score", "boosting", "reweighting"])
def test_it_predicts_the_users_labels_from_any_kind_of_table_and_from_a_pickle(method):
    model = FairClassifier(method, max_steps=60).fit(pl.from_pandas(X), pl.from_pandas(Y), pl.from_pandas(S))
    assert list(model.classes_) == ["no", "yes"]
    assert model.score(X, Y) > 0.8
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict_proba(X.to_numpy()[5:6]), model.predict_proba(X)[5:6])


def test_a_grid_search_tunes_both_estimators():
    grid = [{"strength": 0}, {"strength": 300}]
    search = GridSearchCV(FairClassifier("fair-score"), {"settings": grid}, cv=2).fit(
        X, Y, sensitive_features=S
    )
    scores = search.cv_results_["mean_test_score"]
    assert scores.min() > 0.8
    assert scores[0] != scores[1]
    pipeline = make_pipeline(FairEncoder("fare"), LogisticRegression())
    search = GridSearchCV(pipeline, {"fairencoder__settings": grid}, cv=2)
    assert search.fit(X, Y, fairencoder__sensitive_features=S).best_score_ > 0.75


def test_the_groups_close_the_gap_and_their_absence_is_pointed_out():
    with pytest.warns(UserWarning, match="fair to no group"):
        plain = FairClassifier("fair-score").fit(X, Y)
    fair = FairClassifier("fair-score", {"strength": 300}).fit(X, Y, S)
    gaps = [
        abs(np.diff((model.predict(X) == "yes") * 1.0 @ np.array([g == S for g in S.unique()]).T / 750))
        for model in (plain, fair)
    ]
    assert gaps[1] < gaps[0] / 2


def test_a_rare_class_moves_the_threshold_and_weights_move_it_back():
    rare = X.score > 67
    model = FairClassifier("boosting").fit(X, rare, S)
    assert model.threshold_ == pytest.approx(rare.mean(), rel=0.05)
    assert model.fit(X, rare, S, row_weights=1 + 20 * rare).threshold_ == 0.5
    with pytest.raises(ValueError, match="needs s"):
        FairClassifier("boosting-thresholded").fit(X, Y, S)
