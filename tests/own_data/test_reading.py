"""Files as people save them."""

import csv
import shlex
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairbench.data.reading import cells, delimited
from fairbench.data.reading.cells import FileOptions
from fairbench.data.reading.task import Request
from fairbench.data.reading.task_reader import read_task
from fairbench.data.table import OTHER, TableEncoding
from fairbench.errors import FairbenchError
from tests.people import people, task_from

CLEAN = people().assign(score=lambda frame: frame.score.mask(frame.id % 50 == 0))


def text(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


def lines(edit):
    return "\n".join(edit(text().splitlines()))


SAVED = {
    "semicolons and decimal commas": text(sep=";", decimal=",").encode(),
    "tabs": text(sep="\t").encode(),
    "quoted decimal commas": text(decimal=",").encode(),
    "byte-order mark": text().encode("utf-8-sig"),
    "windows": text(lineterminator="\r\n").encode("cp1252"),
    "utf-16": text(sep="\t").encode("utf-16"),
    "carriage returns": text(lineterminator="\r").encode(),
    "title": ("Who was hired by sex\nExported, 2024\n\n" + text()).encode(),
    "blank rows": lines(lambda rows: [*rows[:9], "", ",,,,,,,", *rows[9:], "", ""]).encode(),
    "repeated header": lines(lambda rows: [*rows[:9], rows[0], *rows[9:]]).encode(),
    "stray spaces": lines(lambda rows: [row.replace(",", " , ") + " " for row in rows]).encode(),
    "trailing delimiter": lines(lambda rows: [rows[0], *(row + "," for row in rows[1:])]).encode(),
    "case": text().replace("Male", "male", 30).replace("yes", "YES.", 9).replace("Zü", "ZÜ", 5).encode(),
    "NA and ?": text(na_rep="NA").replace("NA", "?", 3).encode(),
    "currency": text(CLEAN.assign(age="$" + CLEAN.age.astype(str))).encode(),
    "day first": text(date_format="%d/%m/%Y").encode(),
    "month names": text(date_format="%b %d, %Y").encode(),
    "quoted, with a space": text(quoting=csv.QUOTE_ALL).replace('","', '" , "').encode(),
    "R's row names": CLEAN.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC).encode(),
    "points, month first": text(date_format="%m.%d.%Y").encode(),
    "points, day first": text(date_format="%d.%m.%Y").encode(),
    "two-digit years": text(date_format="%m/%d/%y").encode(),
    "index column": CLEAN.to_csv().encode(),
}


def read(path, target="hired", sensitive=("sex",), **options):
    return read_task(Request(str(path), target, list(sensitive), **options))


def test_each_column_is_read_for_what_it_is(tmp_path):
    task = task_from(CLEAN, tmp_path)
    assert {name: read.kind for name, read in task.columns.items()} == {
        **dict.fromkeys(("age", "score", "height"), "numbers"),
        **{"id": "left out", "joined": "dates", "city": "categories", "sex": "sensitive", "hired": "target"},
    }
    np.testing.assert_array_equal(task.inputs.score, CLEAN.score)
    assert task.inputs.joined.tolist() == (CLEAN.joined - pd.Timestamp(0)).dt.days.tolist()
    assert task.codes("y").tolist() == (CLEAN.hired == "yes").tolist()
    assert (task.skipped, task.warnings()) == ({}, [])


@pytest.mark.parametrize("form", SAVED)
def test_a_text_file_as_people_save_it_is_the_clean_one(form, tmp_path):
    (tmp_path / "saved.csv").write_bytes(SAVED[form])
    assert read(tmp_path / "saved.csv").fingerprint == task_from(CLEAN, tmp_path).fingerprint


def test_so_are_parquet_and_a_workbook_with_a_title_and_other_sheets(tmp_path):
    CLEAN.to_parquet(tmp_path / "saved.parquet")
    with pd.ExcelWriter(tmp_path / "saved.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        CLEAN.to_excel(book, sheet_name="Data", startrow=2, index=False)
        book.sheets["Data"]["A1"] = "Hiring"
    clean = task_from(CLEAN, tmp_path).fingerprint
    assert [read(tmp_path / name).fingerprint for name in ("saved.parquet", "saved.xlsx")] == [clean, clean]


def test_a_file_without_a_header_is_read_by_position_and_only_when_asked(tmp_path):
    (tmp_path / "bare.data").write_text(text(CLEAN.drop(columns="city"), header=False, sep=" ", na_rep="?"))
    task = read(tmp_path / "bare.data", "6", ["5"], header=False)
    assert (len(task.labels), list(task.inputs)) == (400, ["1", "2", "3", "4"])
    with pytest.raises(FairbenchError, match="--no-header"):
        read(tmp_path / "bare.data", "6", ["5"])


def test_thousands_follow_the_files_decimal_mark(tmp_path):
    rows = CLEAN.assign(pay=[f"{1000 + i % 97:,}".replace(",", ".") for i in range(400)])
    (tmp_path / "a.csv").write_text(text(rows, sep=";", decimal=","))
    assert read(tmp_path / "a.csv").inputs.pay.iloc[1] == 1001
    (tmp_path / "b.csv").write_text(text(rows[["pay", "sex", "hired"]], sep=";"))
    with pytest.raises(FairbenchError, match=r"'1\.000' in row 2 of 'pay' could have a decimal mark"):
        read(tmp_path / "b.csv")
    assert [read(tmp_path / "b.csv", decimal=mark).inputs.pay.iloc[1] for mark in ".,"] == [1.001, 1001]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (text(), {"target": "hire"}, "Unknown column 'hire'. Did you mean 'hired'"),
        (text(), {"sensitive": ["age"]}, "Give a cut, such as 'age>"),
        (text(), {"sensitive": ["hired"]}, "are both 'hired'"),
        (text(), {"sensitive": ["age>200"]}, "needs two values"),
        (text(), {"sensitive": ["city>3"]}, "in row 2 of 'city' is not a number"),
        (text(), {"target": "id", "categorical": ["id"]}, "400 or more classes, and the limit is 100"),
        (text(), {"drop": ["age,score,height,joined,city"]}, "no column left"),
        (
            text(CLEAN.astype({"age": str}).replace({"age": {"30": "thirty"}})),
            {},
            r"'thirty' in row \d+ of 'age'",
        ),
        (text(CLEAN.assign(joined=["01/02/2024", "03/04/2024"] * 200)), {}, "the day or the month first"),
        (lines(lambda rows: [*rows[:250], rows[250] + ",1", *rows[251:]]), {}, "Line 251 .* more than the 8"),
        (lines(lambda rows: [*rows[:250], rows[250] + ",1,2", *rows[251:]]), {}, "Line 251"),
        (text().replace("city", "sex", 1), {}, "more than one column named 'sex'"),
        (text().replace("New York", '"5 ft', 8), {}, r"A quote on line \d+ .* is not closed"),
        (text().replace("New York", '"', 2), {}, r"A quote on line \d+ .* is not closed"),
        (
            text()
            .replace("Zürich", '"a,\nb"', 1)
            .replace("São Paulo", '11 in"')
            .replace("New York", '"5 ft', 1),
            {},
            r"A quote on line \d+ .* is not closed",
        ),
        (text(), {"target": "joined>2021"}, "holds dates, and a cut needs numbers"),
        (text().replace("New York", '"5 ft', 1), {}, r"A quote on line \d+ .* is not closed"),
        (text(CLEAN.assign(joined=CLEAN.joined.dt.strftime("%y-%m-%d"))), {}, "the day or the month first"),
        (text().replace("2020-03-", "2020-33-", 1), {}, "is not a date"),
        (text(), {"target": "score>50,000"}, "neither a column nor a cut"),
        (text(CLEAN.assign(sex=CLEAN.sex.replace("Male", "NA"))), {}, "If NA, - or the like is a value"),
        (text(), {"positive": "maybe"}, "Unknown class 'maybe'"),
        (text(), {"unit": "city"}, "'city' has 3 values, and a split needs"),
        ("", {}, "is empty"),
        ("hired,sex\n", {}, "has no rows"),
        ("PK\x03\x04\x00\x00", {}, "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_is_wrong_or_ambiguous_is_named(content, options, cause, tmp_path):
    (tmp_path / "bad.csv").write_text(content, "utf-8")
    with pytest.raises(FairbenchError, match=cause):
        read(tmp_path / "bad.csv", **options)


def test_a_table_past_the_limits_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 1000)
    with pytest.raises(FairbenchError, match="The limits are 5,000 columns and 1,000 cells"):
        task_from(CLEAN, tmp_path)


def test_every_row_that_is_left_out_has_a_count_and_a_reason(tmp_path):
    rows = CLEAN.copy()
    rows.loc[:2, "hired"], rows.loc[5:6, "sex"], rows.loc[10:13, "sex"] = "?", "", "Other"
    task = task_from(rows, tmp_path)
    assert task.skipped == {
        "no value for 'hired'": 3,
        "no value for 'sex'": 2,
        "'sex' has under 10 rows of Other (4 rows)": 4,
    }
    assert len(task.inputs) == len(task.labels) == 391


def test_groups_are_the_intersection_of_columns_and_cuts_which_are_never_inputs(tmp_path):
    task = task_from(CLEAN, tmp_path, sensitive=["SEX, age>35"], transfer=["city"], categorical=["height"])
    expected = "sex=" + CLEAN.sex + np.where(CLEAN.age > 35, ", age>35", ", age<=35")
    assert task.labels.s.tolist() == expected.tolist()
    assert list(task.inputs) == ["score", "height", "joined"]
    assert "all but the commonest 100 are pooled" in task.columns["height"].note
    assert "Tiny groups" in task.warnings()[0]


def test_identifiers_are_left_out_and_giveaways_are_named(tmp_path):
    rows = CLEAN.assign(
        email=[f"p{i}@example.org" for i in range(400)],
        customer_id=np.arange(400) * 7919 % 300,
        salary=np.where(CLEAN.hired == "yes", 1000 + CLEAN.height, 0),
        title=CLEAN.sex.map({"Male": "Mr", "Female": "Ms"}),
    )
    task = task_from(rows, tmp_path)
    assert {name for name, read in task.columns.items() if read.note == "an identifier"} == {
        "id",
        "email",
        "customer_id",
    }
    units, salary, title = task.warnings()
    assert units.startswith("Rows that share 'customer_id' stay on one side")
    assert salary.startswith("'salary' alone gives the target away")
    assert title.startswith("'title' alone gives the group away")


def test_a_column_of_very_many_values_has_a_bounded_width():
    values = pd.Series(np.arange(300_000) % 100_000).astype(str)
    frame = pd.DataFrame({"code": values.astype("category"), "n": [1.0, np.nan, 3.0] * 100_000})
    encoding = TableEncoding.fit(frame)
    assert (encoding.widths, encoding.categories["code"][-1], encoding.gaps) == ([101], OTHER, ["n"])
    x = encoding(pd.DataFrame({"code": ["never seen"], "n": [np.nan]}))
    assert x[0].nonzero().flatten().tolist() == [1, 102]


@pytest.mark.parametrize("delimiter", ["\t", ",", "|"])
def test_thousands_beside_small_numbers_are_never_taken_for_decimals(delimiter, tmp_path):
    pay = np.arange(400) * 190 + 700
    rows = CLEAN.assign(pay=[f"{value:,}".replace(",", ".") for value in pay], id=0)
    for columns in (["pay", "sex", "hired"], list(rows)):
        (tmp_path / "a.csv").write_text(text(rows[columns], sep=delimiter))
        with pytest.raises(FairbenchError, match="could have a decimal mark or a thousands separator"):
            read(tmp_path / "a.csv", numeric=["pay"])
        assert read(tmp_path / "a.csv", decimal=",", numeric=["pay"]).inputs.pay.tolist() == pay.tolist()


def test_two_digit_years_put_no_birth_in_the_future_and_no_expiry_in_the_past(tmp_path):
    now = pd.Timestamp.today().year
    years = {"born": now - 95 + np.arange(400) % 80, "expires": now - 3 + np.arange(400) % 9}
    dates = {name: [f"06/15/{year % 100:02}" for year in own] for name, own in years.items()}
    columns = task_from(CLEAN.assign(**dates), tmp_path).columns
    assert columns["born"].note == f"{now - 95}-06-15 to {now - 16}-06-15"
    assert columns["expires"].note == f"{now - 3}-06-15 to {now + 5}-06-15"


def test_missing_tokens_match_as_numbers_and_an_idle_one_is_named(tmp_path):
    rows = CLEAN.assign(
        age=CLEAN.age.mask(CLEAN.id <= 20, 999.0).astype(float), height=CLEAN.height.mask(CLEAN.id > 390, -9)
    )
    task = task_from(rows, tmp_path, sensitive=["age>40"], missing=["999", "-9", "unknown"])
    assert task.skipped == {"no value for 'age>40'": 20}
    assert task.inputs.height.isna().sum() == 10
    assert task.notes == ["No cell holds 'unknown', which --missing names."]


def test_the_advice_on_a_word_among_numbers_works(tmp_path):
    rows = CLEAN.astype({"height": object, "sex": object})
    rows.loc[:30, "sex"], rows.loc[40:45, "height"], rows.loc[50:55, "height"] = "NA", "not asked", "NA"
    with pytest.raises(FairbenchError) as refusal:
        task_from(rows, tmp_path)
    tokens = shlex.split(str(refusal.value).split("--missing ")[1].split(", or")[0])[0].split(",")
    task = task_from(rows, tmp_path, missing=tokens)
    assert (task.inputs.height.isna().sum(), list(task.labels.s.cat.categories)) == (12, ["Female", "Male"])
    assert "'NA' is a value of 'sex'" in task_from(rows, tmp_path, missing=["not asked"]).notes[0]


def test_inputs_that_only_look_like_identifiers_are_kept(tmp_path):
    generator = np.random.default_rng(1)
    extra = {
        "job_type_id": generator.integers(90, size=400),
        "store_id": generator.integers(40, size=400),
        "poverty_index": generator.integers(1000, size=400),
        "job_family_code": generator.integers(12, size=400),
        "household": generator.integers(24, size=400),
        "pay": np.sort(generator.choice(90_000, 400, replace=False)),
    }
    task = task_from(CLEAN.assign(**extra), tmp_path)
    assert set(extra) <= set(task.inputs)
    assert task.units is None


def test_columns_of_one_name_get_names_of_their_own_and_are_dropped_together(tmp_path):
    rows = CLEAN.set_axis(["id", "x", "x", "x (2)", "joined", "city", "sex", "hired"], axis=1)
    assert list(task_from(rows, tmp_path).inputs) == ["x", "x (3)", "x (2)", "joined", "city"]
    assert list(task_from(rows, tmp_path, drop=["X"]).inputs) == ["x (2)", "joined", "city"]


def test_a_cut_may_be_a_percentage_and_a_label_a_sign(tmp_path):
    rows = CLEAN.assign(used=CLEAN.age.astype(str) + "%", hired=CLEAN.hired.map({"yes": "+", "no": "-"}))
    task = task_from(rows, tmp_path, sensitive=["used>50%"])
    assert task.codes("s").tolist() == (CLEAN.age > 50).tolist()
    assert task.codes("y").tolist() == (CLEAN.hired == "yes").tolist()


def test_cells_may_hold_line_breaks_and_a_short_row_is_named(tmp_path):
    rows = CLEAN.assign(note=["one,\ntwo, three", "four"] * 200)
    (tmp_path / "a.csv").write_text(text(rows).replace(",four\n", "\n", 1), "utf-8")
    task = read(tmp_path / "a.csv")
    assert len(task.labels) == 400
    assert "1 row(s) have too few cells, the first on line 4" in task.notes[0]


@pytest.mark.parametrize("groups", [("Ж", "М"), ("é", "è"), ("女", "男")])  # noqa: RUF001
def test_valid_utf8_is_utf8_however_short(groups, tmp_path):
    rows = CLEAN[["age", "hired"]].assign(sex=groups * 200)[:50]
    assert set(task_from(rows, tmp_path).labels.s) == set(groups)


@pytest.mark.parametrize("rule", ["difference", "equal", "either"])
def test_two_columns_that_give_the_target_away_together_are_named(rule, tmp_path):
    generator, rows = np.random.default_rng(2), people(1000)
    if rule == "difference":
        rows["a"] = generator.integers(900, size=1000)
        rows["b"] = rows.a + np.where(rows.hired == "yes", 100, 10) + generator.integers(80, size=1000)
    elif rule == "equal":
        rows["a"] = generator.integers(90_000, size=1000) / 100
        rows["b"] = rows.a + np.where(rows.hired == "yes", 0, generator.choice([-7.5, 3], 1000))
    else:
        rows["a"] = generator.choice(["u", "v"], 1000)
        rows["b"] = np.where((rows.a == "u") == (rows.hired == "yes"), "p", "q")
    (warning,) = task_from(rows, tmp_path).warnings()
    assert warning.startswith("'a' and 'b' together give the target away")


@pytest.mark.parametrize("share", [0.001, 0.02])
def test_a_wild_number_does_not_set_its_columns_scale(share):
    clean = np.random.default_rng(0).normal(50, 10, 1000)
    frame = pd.DataFrame({"score": np.where(np.arange(1000) < 1000 * share, 999_999, clean)})
    encoding = TableEncoding.fit(frame)
    assert encoding(frame)[20:].std() > 0.3
    assert encoding(pd.DataFrame({"score": [-1e300, 1e300]})).abs().max() < 20
    assert encoding.clipped(frame) == {"score": 1000 * share}
    assert TableEncoding.fit(pd.DataFrame({"score": clean})).moments["score"] == pytest.approx(
        (clean.mean(), clean.std())
    )


@pytest.mark.parametrize(
    ("values", "wild"),
    [
        ([1, 2, 3, 4, 5] * 200 + [999_998, 999_999, -99_999], 3),
        ([0, 1] * 200 + [999_999], 1),
        ([0, 0.5, 100] * 100, 0),
        ([999] * 960 + list(range(27)), 0),
        ([0] * 900 + [0.01, *range(50, 100)], 0),
        (np.random.default_rng(0).lognormal(0, 2, 5000), 0),
    ],
    ids=[
        "codes in a scale",
        "a code among flags",
        "three doses",
        "mostly a code",
        "mostly zero",
        "a long tail",
    ],
)
def test_only_wild_numbers_are_clipped(values, wild):
    frame = pd.DataFrame({"x": np.array(values, float)})
    assert TableEncoding.fit(frame).clipped(frame).get("x", 0) == wild


def test_a_date_that_stands_for_never_is_read_and_named(tmp_path):
    rows = CLEAN.assign(joined=CLEAN.joined.astype(str).mask(CLEAN.id < 9, "9999-12-31"))
    if pd.__version__ < "3":
        pytest.skip("pandas 2 refuses it as no date")
    assert (
        task_from(rows, tmp_path).warnings()[0].startswith("8 value(s) of 'joined' lie far from the others")
    )


def test_an_address_on_two_lines_is_no_stray_quote(tmp_path):
    rows = CLEAN[["score", "sex", "hired"]].copy()
    rows.insert(1, "address", [f"{number} Main St, Apt 1, Rear\nSalem, OR" for number in range(400)])
    assert len(task_from(rows, tmp_path).labels) == 400


def test_of_two_numbers_the_higher_is_the_positive_class(tmp_path):
    rows = CLEAN.assign(hired=CLEAN.hired.map({"yes": "+1", "no": "-1"}))
    assert task_from(rows, tmp_path).codes("y").tolist() == (CLEAN.hired == "yes").tolist()
    assert list(task_from(rows, tmp_path, positive="-1.0").labels.y.cat.categories) == ["+1", "-1"]


CELLS = st.sampled_from(
    ["1", "a b", "", " x", '"q"', '"a,b"', '"5 ft', 'a"b', '"a""b"', '"a"b', '"l\nm"', "\r", "é", "NA"]
)


@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS, max_size=4), max_size=5),
    ending=st.sampled_from(["\n", "\r\n"]),
    last=st.booleans(),
)
@settings(max_examples=500)
def test_the_fast_way_through_regular_text_gives_the_careful_ways_cells(rows, ending, last):
    content = (
        "\ufeff" + ending.join(["y,s,x", "1,2,3", *map(",".join, rows)]) + (ending if last else "")
    ).encode()

    def outcome():
        try:
            read = delimited.read_delimited(Path("t.csv"), content, ["y", "s"], FileOptions(), None)
        except FairbenchError as error:
            return str(error)
        return pd.DataFrame(read.columns).map(str.strip).to_dict(), read.skipped, read.notes

    fast = outcome()
    with patch.object(delimited.Body, "regular_columns", return_value=None):
        assert fast == outcome()
