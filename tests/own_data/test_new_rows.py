"""New rows are read as the training rows were."""

import numpy as np
import pandas as pd
import pytest

from fairbench.data.reading.cells import FileOptions
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.new_rows import table_rows
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError
from tests.own_data.test_reading import read
from tests.people import people, task_from

ROWS = people()
LABELS = ROWS[["sex", "hired"]]


@pytest.fixture
def trained(tmp_path):
    """Reads a training file of these columns, and returns what reads the text of a new one."""

    def train(columns, sep=",", saved_as="utf-8", **options):
        LABELS.assign(**columns).to_csv(tmp_path / "train.csv", sep=sep, index=False, encoding=saved_as)
        reading = Reading.from_state(read(tmp_path / "train.csv", **options).reading.state())

        def new(text, decimal=None):
            (tmp_path / "new.csv").write_bytes(text.encode(saved_as))
            return table_rows(tmp_path / "new.csv", reading, FileOptions(), decimal, []).inputs

        return new

    return train


def test_the_decimal_mark_is_that_of_training_unless_the_file_shows_another(trained):
    new = trained({"pay": ROWS.age.map("{}.100".format), "grade": ROWS.age.map("{},5".format)}, "\t")
    assert new("pay\tgrade\n3.533\t2\n").pay.tolist() == [3533]
    assert new("pay\tgrade\n3.533\t2.5\n").pay.tolist() == [3.533]
    with pytest.raises(FairbenchError, match="could have a decimal mark"):
        new("pay,grade\n3.533,2\n")
    assert new("pay,grade\n3.533,2\n", decimal=".").pay.tolist() == [3.533]
    with pytest.raises(FairbenchError, match=r"'4\.5' in row 3 of 'pay' is not a number"):
        new("pay\tgrade\n3.533\t2,5\n4.5\t2,5\n1.200\t2,5\n")


@pytest.mark.parametrize(("form", "month"), [("%d/%m/%Y", 4), ("%m/%d/%Y", 3)])
def test_the_order_of_day_and_month_is_that_of_training(form, month, trained):
    new = trained({"joined": ROWS.joined.dt.strftime(form)})
    for text in ("03/04/2021", "3/4/21"):
        assert pd.Timestamp(new(f"joined\n{text}\n").joined.item(), unit="D") == pd.Timestamp(
            2021, month, 7 - month
        )
    slip = "04/25/2021" if month == 4 else "25/04/2021"
    with pytest.raises(FairbenchError, match="the day or the month first"):
        new(f"joined\n03/04/2021\n{slip}\n")


def test_the_encoding_and_the_missing_tokens_are_those_of_training(trained):
    columns = {"city": ROWS.city.map({"Zürich": "Омск"}).fillna("NA"), "age": ROWS.age}
    new = trained(columns, saved_as="cp1251", encoding="cp1251", missing=["-9"])
    rows = new("city,age\nОмск,-9.0\nNA,30\n")  # noqa: RUF001
    assert (rows.city.tolist(), rows.age.isna().tolist()) == (["Омск", "NA"], [True, False])


def test_a_row_of_empty_cells_is_a_row_and_an_empty_line_is_not(trained):
    rows = trained({"age": ROWS.age, "score": ROWS.score})("age,score\n30,1\n,\n\n40,2\n")
    np.testing.assert_array_equal(rows.age, [30, np.nan, 40])


def test_columns_of_one_name_are_found_again_but_a_new_twin_is_refused(trained, tmp_path):
    ROWS.rename(columns={"score": "age"}).to_csv(tmp_path / "twins.csv", index=False)
    task = read(tmp_path / "twins.csv")
    again = table_rows(tmp_path / "twins.csv", task.reading, FileOptions(), None, []).inputs
    pd.testing.assert_frame_equal(again, task.inputs)
    with pytest.raises(FairbenchError, match="more than one column named 'age'"):
        trained({"age": ROWS.age})("age,age\n30,31\n")


def test_a_postcode_is_a_category_even_once_a_spreadsheet_has_dropped_its_zeros(trained):
    new = trained({"zip": ["02134", "60601"] * 200})
    encoding = TableEncoding.fit(new("zip\n02134\n60601\n"))
    assert encoding(new("zip\n2134\n60601\n")).tolist() == [[1, 0], [0, 1]]


def test_rows_that_may_be_nobodys_are_named(tmp_path):
    reading = task_from(ROWS[["id", "age", "city", "sex", "hired"]], tmp_path).reading
    (tmp_path / "new.csv").write_text("id,age,city\n1,30,Rome\n,,\nTotal,30,\n")
    assert table_rows(tmp_path / "new.csv", reading, FileOptions(), None, []).notes == [
        "1 row(s) have no input at all, the first being row 3.",
        "Row 4, the last, looks like a total.",
    ]
