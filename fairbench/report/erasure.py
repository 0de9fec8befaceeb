"""The table of `fairbench erase`."""

from typing import Any

from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short

HEADINGS = {
    "leakage_own": "Leakage, own rows",
    "leakage_fresh": "Leakage, fresh rows",
    "change": "Change",
    "neighbours": "Neighbours kept",
    "acc": "Acc",
}
HIDDEN = 0.6


def erasure_table(record: dict[str, Any]) -> Table:
    erasers, rows, account = record["erasers"], record["rows"], record["account"]
    *_, ours = erasers.values()
    shown = [name for name in HEADINGS if ours[name] is not None]
    notes = [
        f"Leakage is the AUC for {account['sensitive']} of the strongest attacker that learns from the "
        f"eraser's own {rows['own']:,} rows, or from {rows['fresh']:,} fresh ones. 0.5 is none. An attacker "
        "with more rows may read more.",
        "Change is the squared distance from the input, as a share of its variance. Neighbours kept is the "
        "share of a row's ten nearest that stay so.",
    ]
    if max(ours["leakage_own"], ours["leakage_fresh"]) > HIDDEN:
        notes.append(f"It still leaks. Try more rows, or a --strength above {record['strength']:g}.")
    return Table(
        f"{account['file']}: before and after erasing, on {rows['test']:,} held-out rows",
        ["Eraser", *map(HEADINGS.__getitem__, shown)],
        [[[Cell(name), *(Cell(short(found[key])) for key in shown)] for name, found in erasers.items()]],
        notes,
    )
