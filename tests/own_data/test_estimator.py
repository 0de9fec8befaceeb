import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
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
    assert list(encoder.reading_.formats) == ["age", "score", "height", "joined"]
    assert codes.equals(encoder.transform(X.iloc[:, ::-1]))
    assert encoder.transform(X[:2].assign(age=np.nan)).notna().all(axis=None)
    with pytest.raises(ValueError, match="lacks 1 of the encoder's input columns: 'age'"):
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


def test_a_row_gets_the_same_sample_alone_among_others_and_from_a_pickle():
    encoder = FairEncoder("fades-plus", max_steps=3).fit(X, Y, S)
    together = encoder.transform(X[:3])
    alone = np.concatenate(
        [pickle.loads(pickle.dumps(encoder)).transform(X[row : row + 1]) for row in range(3)]
    )
    np.testing.assert_allclose(alone, together, atol=1e-5)
    encoder.module_.release = "mean"
    noise = together - encoder.transform(X[:3])
    assert abs(noise[0] - noise[1]).max() > 0.5


def brief(X, y=Y, s=S):
    return FairEncoder("erm", max_steps=2).fit(X, y, s)


NUMBERED = ROWS.set_axis(range(7), axis=1)


@pytest.mark.parametrize(
    "given",
    [
        (pl.from_pandas(ROWS), pl.from_pandas(Y), pl.from_pandas(S)),
        (NUMBERED, NUMBERED[6], NUMBERED[5]),
        (ROWS, Y, {"sex": S.str[0]}),
        (ROWS.to_numpy(), Y.to_numpy(), (S == "Male").tolist()),
        (ROWS.assign(id=range(1200)), Y, S),
    ],
    ids=["polars", "integer names", "dict", "arrays", "identifier"],
)
def test_every_kind_of_table_gives_the_codes_of_its_inputs_alone(given):
    np.testing.assert_allclose(brief(*given).transform(given[0]), brief(X).transform(X), atol=1e-6)


def test_a_column_of_arrays_is_an_embedding_and_tensors_are_tables():
    numbers = X[["score", "height"]].round().to_numpy()  # Whole numbers under 256 are exact in bfloat16.
    expected = brief(numbers).transform(numbers)
    assert len(np.unique(expected, axis=0)) > 500
    for table in (
        pd.DataFrame({"embedding": list(numbers)}),
        torch.tensor(numbers).bfloat16().requires_grad_(),
    ):
        np.testing.assert_allclose(brief(table).transform(table), expected, atol=1e-6)


def test_records_are_matched_by_name_and_a_longer_embedding_is_refused():
    encoder = brief(X)
    np.testing.assert_array_equal(
        encoder.transform(X.iloc[:9, ::-1].to_dict("records")), encoder.transform(X[:9])
    )
    short, long = (
        pd.Series([size] * 1200, name="v").map(partial(torch.randn, requires_grad=True)).to_frame()
        for size in (2, 3)
    )
    with pytest.raises(ValueError, match="longer than those of training"):
        brief(short).transform(long)


def test_declared_categories_stay_categories():
    table = pd.DataFrame(
        {"job": pd.Categorical(X.age // 10), "zip": X.age.map("{:05}".format), "score": X.score}
    )
    assert list(brief(table).encoding_.categories) == ["job", "zip"]


@pytest.mark.parametrize(
    ("s", "cause"),
    [
        (S.sample(frac=1, random_state=0), "index of X in another order"),
        (np.array([np.nan, *S[1:]]), "missing values, the first in row 0"),
        (X.age, "62 or more different numbers"),
        (S[1:], "X has 1,200 rows, and sensitive_features has 1,199"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_groups_that_cannot_be_meant_are_refused(s, cause):
    with pytest.raises(ValueError, match=cause):
        brief(X, Y, s)


def test_no_rows_give_no_codes_and_unequal_lengths_a_message():
    encoder = brief(X)
    assert encoder.transform(X[:0]).shape == (0, 32)
    with pytest.raises(ValueError, match="X has 1,200 rows, and y has 5"):
        encoder.evaluate(X, Y[:5], S)


def test_evaluate_keeps_copies_of_a_row_on_one_side():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 20)))
    coin = np.random.default_rng(1).integers(2, size=300)
    encoder = brief(table, coin, S[:300])
    assert encoder.evaluate(pd.concat([table] * 5), np.tile(coin, 5), np.tile(S[:300], 5))["acc"] < 0.65


@pytest.mark.parametrize(
    ("rows", "settings", "bins"), [(300, None, 0), (3000, None, 4), (300, {"bins": 9}, 9)]
)
def test_a_small_table_gets_few_bins_unless_it_asks(rows, settings, bins):
    table = people(rows)
    encoder = FairEncoder("erm", settings, max_steps=1).fit(table[["age"]], table.hired, table.sex)
    assert encoder.module_.backbone.bins == bins
