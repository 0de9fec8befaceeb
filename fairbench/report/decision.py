"""What a comparison picked, what that costs, and how sure it is."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from fairbench.catalog.entries import method_title, reference
from fairbench.data.reading.columns import LEFT_OUT
from fairbench.report.verdict import GAPS, against_controls, is_better, leak, noise
from fairbench.results.account import Account
from fairbench.results.certification import rows_needed
from fairbench.results.selection import pick
from fairbench.results.summary import Column, Entry, entry_of

WIDEST = 0.1
"""The margin of a gap past which the rows are too few to tell."""
FAIR_ENOUGH = {"eod": 0.02, "dp": 0.02, "leakage": 0.55}
MOST_NAMED = 8


def first_seed(entry: Entry, folder: Path) -> Entry:
    """The run that `predict` and `transform` apply."""
    return entry_of(entry.method, entry.runs[:1], pd.DataFrame(columns=["method"]), folder)


def no_pick(column: Column, account: Account) -> str:
    if not (candidates := account.certificate.get("candidates")):
        kind = "encoder that can be certified" if account.certificate else "classifier"
        hint = " If one class matters more than its share, give --threshold." if account.positive else ""
        return f"There is no pick: no {kind} predicts {account.target} better than its commonest class.{hint}"
    limit, fairest = account.certificate["limit"], candidates[0]
    text = f"There is no pick: no encoder is certified within a DP of {limit:g}."
    if (bound := fairest["certified_dp"]) is None:
        return f"{text} The run of the fairest failed."
    rows = sum(account.classes.values())
    return (
        f"{text} The fairest, {method_title(fairest['method'])}, has a bound of {bound:.3f} from these "
        f"{rows:,} rows. It would take about {rows_needed(rows, bound, limit):,}."
    )


def reason(chosen: Entry, account: Account, gap: str) -> str:
    text = f"Pick: {chosen.title}, in {chosen.runs['run'].iloc[0]}."
    if account.certificate:
        return (
            f"{text} With 95% confidence, no classifier that reads only its representation has a DP above "
            f"{account.certificate['limit']:g}, on rows like these. That says nothing of EOD."
        )
    return (
        f"{text} On validation rows it has the lowest {GAPS[gap]} of the classifiers that stay within "
        f"{100 * account.tolerance:g} points of the {account.measure} of {reference()}, the plain model, and "
        "that do not neglect a rare class."
    )


def cost(chosen: Entry, plain: Entry | None, account: Account, gap: str) -> Iterator[str]:
    acc, own = chosen.estimates["acc"], chosen.estimates.get(gap)
    yield f"On the test rows its {account.measure} is {acc.mean:.1%} (±{100 * acc.margin:.1f})"
    yield (
        f"and its {GAPS[gap]} is {own.mean:.3f} (±{own.margin:.3f})."
        if own
        else f"and its {gap} is undefined."
    )
    if plain and plain.method != chosen.method:
        theirs = plain.estimates["acc"]
        points, margin = 100 * (theirs.mean - acc.mean), 100 * acc.margin_from(theirs)
        verb, denial = "costs" if points >= 0 else "gains", "" if is_better(chosen, plain, gap) else "not "
        yield f"It {verb} {abs(points):.1f} points of {account.measure} (±{margin:.1f})"
        yield f"against {plain.title}, whose {GAPS[gap]} is {plain.runs[gap].mean():.3f}."
        yield f"On these rows it is {denial}clearly the fairer of the two."
    if not chosen.beats_majority:
        yield "That is no better than guessing the commonest class, so do not rely on this pick."
    elif acc.mean - acc.margin <= chosen.runs["majority_acc"].mean():
        yield "The test rows do not show clearly that it beats guessing the commonest class."


def need(plain: Entry | None, account: Account, gap: str) -> Iterator[str]:
    """Whether there was anything to mend, if the rows can tell."""
    if plain is None or gap not in plain.estimates:
        return
    own = plain.estimates[gap]
    chance = plain.runs["noise_floor_95"].mean() if gap == "eod" else 0
    if own.margin > WIDEST:
        yield (
            f"The rows are too few to tell most methods apart: on {plain.runs['test_rows'].iloc[0]:,.0f} "
            f"test rows the {GAPS[gap]} is known only to within {own.margin:.2f}."
        )
    elif plain.beats_majority and own.mean <= max(account.certificate.get("limit", FAIR_ENOUGH[gap]), chance):
        yield (
            f"The plain model already meets the goal, as far as these rows show: its {GAPS[gap]} is "
            f"{own.mean:.3f} (±{own.margin:.3f})."
        )


def leakage(encoder: Entry, chosen: Entry, entries: list[Entry], account: Account) -> Iterator[str]:
    if encoder.method != chosen.method:
        yield f"{chosen.title} has no encoder. Of those that have, the pick is {encoder.title}."
    yield leak(encoder, account)
    coded = [entry for entry in entries if "leakage" in entry.estimates and entry.beats_majority]
    least = min(coded, key=lambda entry: entry.estimates["leakage"].mean, default=encoder)
    if least.method != encoder.method and is_better(least, encoder, "leakage"):
        yield (
            f"{least.title} leaks least, with {least.estimates['leakage'].mean:.2f}, "
            f"and its {account.measure} is {least.estimates['acc'].mean:.1%}."
        )


def left_out(account: Account) -> str:
    names = [name for name, (kind, _) in account.columns.items() if kind == LEFT_OUT]
    shown = ", ".join(names[:MOST_NAMED]) + (
        f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else ""
    )
    rows = f"{count:,} row(s)" if (count := sum(account.skipped.values())) else "no row"
    return f"Left out: {rows}, and {f'the column(s) {shown}' if names else 'no column'}."


def comparison(column: Column, account: Account, folder: Path) -> list[str]:
    """Its figures are those of each method's first seed."""
    entries = {entry.method: first_seed(entry, folder) for entry in column.entries if len(entry.runs)}
    gap, plain = account.gap(column.runs), entries.get(reference())
    chosen, encoder = (entries.get(pick(column.runs, account, encoder) or "") for encoder in (False, True))
    if chosen is None:
        return [no_pick(column, account), *need(plain, account, gap), left_out(account)]
    return [
        reason(chosen, account, gap),
        " ".join(cost(chosen, plain, account, gap)),
        *need(plain, account, gap),
        *noise(chosen),
        *([" ".join(leakage(encoder, chosen, list(entries.values()), account))] if encoder else []),
        against_controls(column, account),
        left_out(account),
    ]
