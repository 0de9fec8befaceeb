"""Decides how each input column is read, once, and reads new rows in the same way."""

from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any, Literal, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench.data.pretrained.features import Pretrained
from fairbench.data.reading import dates
from fairbench.data.reading.cells import TEXT, Cells
from fairbench.data.reading.identifiers import MANY_VALUES, is_identifier
from fairbench.data.reading.numbers import Notation, is_gap, parse_numbers
from fairbench.data.reading.values import MISSING, SAMPLE_ROWS, Column, tokens_for
from fairbench.errors import FairbenchError

Kind = Literal["numbers", "dates", "categories", "images", "text"]
LEFT_OUT = "left out"
IDENTIFIER = "an identifier"
REMEDY = (
    "Correct the file, or give --missing {tokens}, or name the column in --numeric (such cells count as "
    "missing), --categorical or --drop."
)


@dataclass(frozen=True)
class Format:
    """All that was decided about one input column."""

    kind: Kind
    missing: tuple[str, ...] = MISSING
    lenient: bool = False
    """Whether a cell that is not a number counts as missing, where it would be an error."""
    decimal: str | None = None
    day_first: bool | None = None
    last_year: int | None = None

    def read(self, column: Column, notation: Notation, remedy: str) -> tuple["Format", pd.Series]:
        """The values, and this format with whatever they have settled."""
        settled: dict[str, Any] = {}
        if self.kind == "numbers":
            read = notation.numbers(column) if self.lenient else notation.strict_numbers(column, remedy)
            values, settled["decimal"] = read.values, read.mark or notation.given
        elif self.kind == "dates":
            values, settled["day_first"], settled["last_year"] = dates.read_dates(
                column, self.day_first, self.last_year
            )
        elif self.kind == "text":
            values = column.texts()
        else:
            values = column.categories()
        return replace(self, **settled), values


class Read(NamedTuple):
    """What the account of a file says of one column."""

    kind: str
    note: str


def are_padded_codes(cells: pd.Series) -> bool:
    """Digits of one width, some with a leading zero, as the postcode 02134."""
    if not pc.any(pc.match_substring_regex(pa.array(cells)[:SAMPLE_ROWS], r"^0\d{4,}$")).as_py():
        return False
    widths = cells[cells != ""].str.len()
    return widths.median() == widths.max()


def kind_of(column: Column) -> Kind:
    cells = column.cells
    if isinstance(cells.dtype, pd.CategoricalDtype) or column.loses_digits:
        return "categories"
    if column.plain is not None:
        return "categories" if cells.dtype == TEXT and are_padded_codes(cells) else "numbers"
    texts = column.distinct[1]
    texts = texts[texts != ""].iloc[:: 1 + len(texts) // (5 * SAMPLE_ROWS)]
    is_number = parse_numbers(texts, ".").notna() | parse_numbers(texts, ",").notna()
    words = (~is_number & ~is_gap(texts)).sum()
    # A few words among many numbers are tokens or slips, and one-hot numbers would hide them.
    if is_number.any() and (not words or is_number.sum() > max(MANY_VALUES, 9 * words)):
        return "numbers"
    return "dates" if dates.are_dates(column) else "categories"


def summary(name: str, kind: Kind, values: pd.Series, may_identify: bool, keeps_constant: bool) -> Read:
    present = values[values != ""] if kind == "categories" else values.dropna()
    distinct, missing = present.nunique(), len(values) - len(present)
    if distinct + bool(missing) < 2 and not (keeps_constant and distinct and kind == "numbers"):
        return Read(LEFT_OUT, "the same in every row" if distinct else "empty")
    if may_identify and kind != "dates" and is_identifier(name, present, distinct):
        return Read(LEFT_OUT, IDENTIFIER)
    if kind == "categories":
        note = f"{distinct:,} values"
    else:
        show = dates.as_text if kind == "dates" else "{:g}".format
        note = f"{show(present.min())} to {show(present.max())}"
    return Read(kind, f"{note}; {missing:,} missing" if missing else note)


@dataclass
class Inputs:
    """A training table's columns, as they are added."""

    notation: Notation
    missing: tuple[str, ...] = MISSING
    keeps_constants: bool = False
    """Whether a column of one number stays, as a dimension of an embedding must."""
    found: set[str] = field(default_factory=set)
    """The missing-value tokens that occur."""
    formats: dict[str, Format] = field(default_factory=dict)
    values: dict[str, pd.Series] = field(default_factory=dict)
    account: dict[str, Read] = field(default_factory=dict)

    def column(self, cells: pd.Series) -> Column:
        return Column(cells, tokens_for(cells, self.missing), self.found)

    def add(self, column: Column, given: Format | None = None) -> None:
        """A column whose format is given is never taken for an identifier."""
        start = given or Format(kind_of(column), column.missing)
        fitted, values = start.read(column, self.notation, REMEDY)
        name = column.name
        self.account[name] = summary(name, fitted.kind, values, given is None, self.keeps_constants)
        if self.account[name].kind != LEFT_OUT:
            self.formats[name], self.values[name] = fitted, values

    def leave_out(self, name: str, reason: str) -> None:
        self.account[name] = Read(LEFT_OUT, reason)
        self.formats.pop(name, None)
        self.values.pop(name, None)

    def settled(self) -> dict[str, Format]:
        """The formats, with the table's decimal mark for each column that had no use for one."""
        marks = [own.decimal for own in self.formats.values() if own.decimal]
        usual = max(".,", key=marks.count) if marks else None
        return {
            name: replace(own, decimal=own.decimal or usual) if own.kind == "numbers" else own
            for name, own in self.formats.items()
        }


@dataclass(frozen=True)
class Reading:
    """How a training table was read. A run keeps it, so that nothing is guessed twice."""

    formats: dict[str, Format]
    columns: list[str] = field(default_factory=list)
    """All of the file's, in order."""
    header: bool = True
    delimiter: str | None = None
    encoding: str | None = None
    pretrained: Pretrained | None = None

    @property
    def reads_images(self) -> bool:
        return any(own.kind == "images" for own in self.formats.values())

    def with_features(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """New rows, with each text or image as its features."""
        if self.pretrained is None:
            return inputs
        names = [name for name, own in self.formats.items() if own.kind == self.pretrained.kind]
        inputs = inputs.set_axis(names, axis=1) if self.reads_images else inputs
        features = (self.pretrained.features(inputs[name]).values for name in names)
        return pd.concat([inputs.drop(columns=names), *features], axis=1)

    def state(self) -> dict[str, Any]:
        return {"reading": asdict(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Reading":
        if stored := state.get("reading"):
            formats = {name: Format(**own) for name, own in stored["formats"].items()}
            model = stored.get("pretrained")
            return cls(**stored | {"formats": formats, "pretrained": model and Pretrained(**model)})
        # Adult's state has its encoding alone. That of format 1 has a kind for each column too.
        kinds = dict.fromkeys(state.get("moments", ()), "numbers")
        kinds |= dict.fromkeys(state.get("categories", ()), "categories")
        if "kinds" in state:
            kinds = {name: kind for name, kind in state["kinds"].items() if name in kinds or kind == "images"}
        missing = MISSING if state.get("missing") is None else tuple(map(str.casefold, state["missing"]))
        lenient, last_year = state.get("lenient", ()), date.today().year + 49
        formats = {
            name: Format(kind, missing, name in lenient, last_year=last_year)  # type: ignore[arg-type]
            for name, kind in kinds.items()
        }
        return cls(formats, list(state.get("kinds", kinds)), state.get("header", True))

    def locate(self, cells: Cells) -> dict[str, pd.Series]:
        """The cells of each input, among those of new rows."""
        places = {name: cells.find(name) for name in self.formats}
        read, trained = {cells.embedded.get(name) for name in self.formats}, set(self.columns)
        for name, lists in cells.embedded.items():
            if lists in read and name not in trained:
                raise FairbenchError(f"The embeddings in '{lists}' are longer than those of training.")
        if absent := [name for name, columns in places.items() if not columns]:
            raise FairbenchError(
                f"{cells.source} lacks {len(absent)} of the encoder's input columns: "
                f"{', '.join(map(repr, absent[:10]))}."
            )
        found = {name: cells.columns[columns[0]].rename(name) for name, columns in places.items()}
        for name, (_, *others) in places.items():
            if not all(other in self.columns or cells.columns[other].equals(found[name]) for other in others):
                raise FairbenchError(f"{cells.source} has more than one column named '{name}'. Rename one.")
        return found

    def notation(self, cells: Cells, decimal: str | None) -> Notation:
        marks = {name: own.decimal for name, own in self.formats.items() if own.decimal}
        return Notation(cells, decimal, marks, self.delimiter)

    def read(self, cells: Cells, decimal: str | None = None) -> pd.DataFrame:
        """New rows' inputs. `decimal` is the mark of their file, if the user names it."""
        found = self.locate(cells)
        notation = self.notation(Cells(cells.source, found, {}, cells.delimiter), decimal)
        values = {
            name: own.read(Column(found[name], own.missing), notation, "Correct it, or empty the cell.")[1]
            for name, own in self.formats.items()
        }
        return pd.DataFrame(values, copy=False)
