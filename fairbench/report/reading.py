"""The table that says how a user's file was read."""

from fairbench.catalog.metrics import EVEN
from fairbench.report.layout import Cell, Table
from fairbench.results.account import ACCOUNT, Account

SHOWN_COLUMNS = 200


def counted(rows: dict[str, int]) -> str:
    return "; ".join(f"{name} ({count:,})" for name, count in rows.items())


def reading_table(account: Account) -> Table:
    columns, notes = list(account.columns.items()), []
    if len(columns) > SHOWN_COLUMNS:  # Embeddings, most likely.
        columns = [(name, read) for name, read in columns if read[0] != "numbers"][:SHOWN_COLUMNS]
        notes.append(f"{len(account.columns) - len(columns):,} more columns are listed in {ACCOUNT}.")
    if account.target:
        notes.append(f"Classes of {account.target}: {counted(account.classes)}.")
    if account.positive:
        notes.append(f"The positive class is {account.positive}. --positive chooses the other.")
    if account.threshold != EVEN:
        notes.append(f"It is predicted above a score of {account.threshold:g}. --threshold sets another.")
    notes.append(f"Groups of {account.sensitive}: {counted(account.groups)}.")
    notes += [f"Left out {count:,} row(s): {reason}." for reason, count in account.skipped.items()]
    return Table(
        f"How {account.file} was read: {sum(account.classes.values()):,} rows",
        ["Column", "Read as", "Note"],
        [[[Cell(name), *map(Cell, read)] for name, read in columns]],
        [*notes, *account.warnings],
        prose=True,
    )
