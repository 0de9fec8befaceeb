import hashlib
import lzma

import numpy as np
import pandas as pd
import pytest
import torch

from fairbench.data.datasets.adult import FILES, Adult
from fairbench.data.parts import hold_out
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError


def test_the_shipped_files_are_ucis():
    assert [hashlib.sha256(lzma.decompress(path.read_bytes())).hexdigest() for path in FILES] == [
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    ]


def test_adult_has_the_protocols_rows_and_inputs():
    data = Adult()
    assert data.provenance() == {"train_rows": 24129, "val_rows": 6033, "test_rows": 15060}
    assert (data.splits.test.y.sum(), data.splits.test.s.sum()) == (3700, 10147)
    assert {"sex", "fnlwgt", "income"}.isdisjoint(data.inputs)
    numeric = data.splits.train.batch(slice(None)).x[:, :5]
    torch.testing.assert_close(
        (numeric.mean(0), numeric.std(0)), (torch.zeros(5), torch.ones(5)), atol=1e-4, rtol=0
    )


def test_the_seed_draws_the_validation_rows_and_never_the_test_rows():
    first, second = Adult(seed=0).splits, Adult(seed=1).splits
    assert torch.equal(first.test.rows, second.test.rows)
    assert not torch.equal(first.val.rows, second.val.rows)
    assert sorted(torch.cat([first.train.rows, first.val.rows, first.test.rows]).tolist()) == list(
        range(45222)
    )


def test_race_can_be_the_sensitive_attribute():
    data = Adult(sensitive="race")
    assert data.description.groups == 5
    assert "race" not in data.inputs


def test_an_unseen_category_is_all_zeros_and_a_constant_column_is_finite():
    encoding = TableEncoding.fit(pd.DataFrame({"n": [2, 2], "c": ["b", "a"]}))
    assert encoding(pd.DataFrame({"c": ["a", "new"], "n": [2, 3]})).tolist() == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_hold_out_is_stratified_and_keeps_units_together(seed):
    generator = np.random.default_rng(seed)
    y, s, units = (
        generator.integers(3, size=900),
        generator.integers(2, size=900),
        generator.integers(600, size=900),
    )
    held = hold_out(y, s, seed)
    for cell in range(6):
        assert abs(held[y * 2 + s == cell].sum() - 0.2 * (y * 2 + s == cell).sum()) <= 1
    held = hold_out(y, s, seed, units)
    assert set(units[held]).isdisjoint(units[~held])


def test_too_few_rows_are_refused():
    with pytest.raises(FairbenchError, match="8 rows are too few"):
        hold_out(np.arange(8) % 2, np.arange(8) // 4, 0)
