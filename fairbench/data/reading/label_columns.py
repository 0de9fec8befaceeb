"""A file's target and sensitive columns as a table of labels, and the rows of it that can be used."""

import pandas as pd

from fairbench.data.reading.cells import Cells
from fairbench.data.reading.columns import Inputs
from fairbench.data.reading.labels import (
    MAX_COUNTS,
    Label,
    intersection,
    require_few,
    resolve,
)
from fairbench.data.reading.task import FEWEST_ROWS, Request, listed
from fairbench.errors import FairbenchError


def read_labels(request: Request, cells: Cells, inputs: Inputs) -> tuple[pd.DataFrame, list[list[Label]]]:
    """`y`, `s` and then the labels for transfer; and the columns behind each of these three."""
    roles = [resolve(specs, cells) for specs in ([request.target], request.sensitive, request.transfer)]
    target, sensitive, transfer = roles
    if len(target) != bool(request.target) or not sensitive:
        raise FairbenchError("Name one target, and one or more sensitive columns.")
    if target and target[0].column in {label.column for label in sensitive}:
        raise FairbenchError(f"The target and the sensitive attribute are both '{target[0].column}'.")
    categorical = {label.column for label in resolve(request.categorical, cells, copies=True)}
    values = {}
    for labels, kind in zip(roles, ("classes", "groups", "classes"), strict=True):
        for label in labels:
            column = inputs.column(cells.columns[label.column])
            values[label] = label.values(column, inputs.notation, label.column in categorical)
            require_few(values[label], str(label), kind)
    s = intersection({label: values[label] for label in sensitive})
    y = values[target[0]] if target else pd.Series("", s.index, "category")
    require_few(s, ", ".join(map(str, sensitive)), "groups")
    if s.nunique() * y.nunique() ** 2 > MAX_COUNTS:
        raise FairbenchError(
            f"{y.nunique()} classes and {s.nunique()} groups are too many together: "
            f"the limit of groups times classes squared is {MAX_COUNTS:,}."
        )
    return pd.concat([y, s, *(values[label] for label in transfer)], axis=1, ignore_index=True), roles


def usable(labels: pd.DataFrame, names: tuple[str, str], skipped: dict[str, int]) -> pd.DataFrame:
    """The rows with a class and a group of some size. `skipped` gains the count of the others."""
    for index, name in enumerate(names):
        skipped[f"no value for '{name}'"] = int(labels[index].isna().sum())
        labels = labels[labels[index].notna()]
    before = None
    while before != len(labels):
        before = len(labels)
        for index, name in enumerate(names):
            sizes = labels[index].value_counts()
            if len(tiny := sizes[(sizes > 0) & (sizes < FEWEST_ROWS)]):
                skipped[f"'{name}' has under {FEWEST_ROWS} rows of {listed(tiny)}"] = int(tiny.sum())
                labels = labels[~labels[index].isin(tiny.index)]
    for index, name in enumerate(names):
        if name and labels[index].nunique() < 2:
            lost = [f" Left out {count:,} row(s): {reason}." for reason, count in skipped.items() if count]
            hint = (
                " If NA, - or the like is a value, give --missing ''."
                if skipped[f"no value for '{name}'"]
                else ""
            )
            raise FairbenchError(
                f"'{name}' needs two values with at least {FEWEST_ROWS} rows each.{''.join(lost)}{hint}"
            )
    return labels.apply(lambda column: column.cat.remove_unused_categories())
