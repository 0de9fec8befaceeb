import pickle

import numpy as np
import pytest
import sklearn
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from docs.laftr import LAFTR
from fairbench import FairEncoder
from tests.people import people

ROWS = people(1200).drop(columns="id")
X, Y, S = ROWS.drop(columns=["hired", "sex"]), ROWS.hired, ROWS.sex


def pipeline(**settings):
    steps = [("fair", FairEncoder(max_steps=60, **settings)), ("scale", StandardScaler())]
    return Pipeline([*steps, ("classify", LogisticRegression())])


def test_it_works_in_a_pipeline_and_with_clone_and_pickle():
    state = torch.get_rng_state()
    first = pipeline().fit(X, Y, fair__sensitive_features=S)
    assert torch.equal(torch.get_rng_state(), state)
    assert first.score(X, Y) > 0.8
    for again in (clone(first).fit(X, Y, fair__sensitive_features=S), pickle.loads(pickle.dumps(first))):
        np.testing.assert_array_equal(again.predict_proba(X), first.predict_proba(X))


def test_sensitive_features_are_routed_through_cross_validation():
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(pipeline(method="erm"), X, Y, cv=2, params={"sensitive_features": S})
    assert scores.min() > 0.8


def test_labels_are_never_inputs_and_new_rows_may_differ_in_form():
    encoder = FairEncoder("erm", max_steps=5).set_output(transform="pandas")
    codes = encoder.fit_transform(ROWS, Y, sensitive_features=ROWS[["sex", "city"]])
    assert list(encoder.kinds_) == ["age", "score", "height", "joined"]
    assert codes.equals(encoder.transform(X.iloc[:, ::-1]))
    assert encoder.transform(X[:2].assign(age=np.nan)).notna().all(axis=None)
    with pytest.raises(ValueError, match="lacks the columns age"):
        encoder.transform(X.drop(columns="age"))


def test_arrays_work_and_a_method_without_y_needs_none():
    x = X[["score", "height"]].to_numpy()
    assert FairEncoder("fairdisco", max_steps=5).fit_transform(x, sensitive_features=list(S)).shape == (
        1200,
        8,
    )
    with pytest.raises(ValueError, match="needs sensitive_features"):
        FairEncoder().fit(x, Y)


def test_the_example_method_makes_its_adversary_fail():
    plain, fair = (FairEncoder(LAFTR, {"gamma": gamma}, max_steps=150).fit(X, Y, S) for gamma in (0, 3))
    assert fair.module_.history[-1]["adversary"] > plain.module_.history[-1]["adversary"] + 0.5


def test_evaluate_gives_the_benchmarks_metrics():
    metrics = (
        FairEncoder("erm", max_steps=40).fit(X[:400], Y[:400], S[:400]).evaluate(X[400:], Y[400:], S[400:])
    )
    assert np.sum(metrics["counts"]) == 160
    assert min(metrics["acc"], metrics["leakage"]) > 0.75


def test_rows_encoded_singly_get_different_noise_and_the_same_call_the_same():
    table = people(300)
    X = table[["age", "score", "height"]]
    encoder = FairEncoder("fades-plus", max_steps=3).fit(X, table.hired, table.sex)
    samples = [encoder.transform(X[row : row + 1]) for row in (0, 1, 0)]
    encoder.module_.release = "mean"
    noise = [z - encoder.transform(X[row : row + 1]) for z, row in zip(samples, (0, 1, 0), strict=True)]
    assert abs(noise[0] - noise[1]).max() > 0.5
    assert (noise[0] == noise[2]).all()


@pytest.mark.parametrize(
    ("rows", "settings", "bins"), [(300, None, 0), (3000, None, 4), (300, {"bins": 9}, 9)]
)
def test_a_small_table_gets_few_bins_unless_it_asks(rows, settings, bins):
    table = people(rows)
    encoder = FairEncoder("erm", settings, max_steps=1).fit(table[["age"]], table.hired, table.sex)
    assert encoder.module_.backbone.bins == bins
