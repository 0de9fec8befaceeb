"""What a comparison or an audit found, in plain words."""

import json

import numpy as np
import pandas as pd

from fairbench.catalog import entries as catalog
from fairbench.catalog.metrics import LABELS, TRIPLE
from fairbench.evaluation.counts import ratio
from fairbench.report.fronts import standing
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.account import AUDITED, Account
from fairbench.results.selection import keeps_signal, pick
from fairbench.results.summary import Column, Entry

GAPS = {"eod": "gap in error rates (EOD)", "dp": "gap in predictions (DP)", "leakage": "leakage"}
LEAKS = ((0.55, "next to nothing of"), (0.7, "some of"), (0.9, "much of"), (1.01, "nearly all of"))


def leak(entry: Entry, account: Account) -> str:
    if "leakage" not in entry.estimates:
        return "Its leakage is undefined on these rows."
    auc = entry.estimates["leakage"].mean
    combined = entry.runs["leakage_combined"].mean() if "leakage_combined" in entry.runs else auc
    amount = next(words for limit, words in LEAKS if max(auc, combined) < limit)
    text = (
        f"The representation gives away {amount} {account.sensitive}: an attacker reads that with an AUC of "
        f"{auc:.2f}, where 0.5 is nothing and 1 is everything."
    )
    if combined >= auc + 0.01:
        text += f" One that both learns and looks up the rows that it has seen reaches {combined:.2f}."
    return text


def noise(entry: Entry) -> list[str]:
    floor = entry.runs["noise_floor_95"].mean()
    if pd.isna(floor):
        return ["EOD is undefined, since some group lacks some class among the test rows."]
    return [
        f"By chance alone, a perfectly fair classifier could show an EOD of up to {floor:.3f} on these rows."
    ]


def is_better(one: Entry, other: Entry, metric: str) -> bool:
    """By more than noise."""
    if metric not in one.estimates or metric not in other.estimates:
        return metric in one.estimates
    ours, theirs = one.estimates[metric], other.estimates[metric]
    return (ours.mean > theirs.mean if metric == "acc" else ours.mean < theirs.mean) and not ours.ties(theirs)


def against_controls(column: Column, account: Account) -> str:
    gap, useful = (
        account.gap(column.runs),
        keeps_signal(
            column.runs.groupby("method")["balanced_acc"].mean(), len(account.classes), catalog.reference()
        ),
    )
    scored = [entry for entry in column.entries if entry.beats_majority and useful[entry.method]]
    controls = [entry for entry in scored if entry.is_control and not entry.fact("needs_s")]

    def beats(method: Entry, control: Entry) -> bool:
        gains = any(is_better(method, control, metric) for metric in ("acc", gap))
        return gains and not any(is_better(control, method, metric) for metric in ("acc", gap))

    methods = [entry for entry in scored if not entry.is_control]
    controls = [entry for entry in controls if gap in entry.estimates]
    winners = [entry.title for entry in methods if controls and all(beats(entry, one) for one in controls)]
    if winners:
        return f"Beyond the noise of the test rows, the controls are beaten by: {', '.join(winners)}."
    names = ", ".join(entry.title for entry in controls) or "none of which beats the majority class"
    return (
        f"No method beats the controls ({names}): none is clearly better than each of them in accuracy or in "
        f"its {GAPS[gap]}, and no worse in the other."
    )


def comparison(column: Column, account: Account) -> list[str]:
    entries = {entry.method: entry for entry in column.entries if len(entry.runs)}
    method, gap = pick(column.runs, account), account.gap(column.runs)
    if method is None:
        return [
            f"There is no pick: no representation predicts {account.target} better than its commonest class."
        ]
    chosen, reference = entries[method], entries.get(catalog.reference())
    acc, own_gap = (chosen.runs[name].mean() for name in ("acc", gap))
    lines = [
        f"Pick: {chosen.title}, in {chosen.runs['run'].iloc[0]}. On validation rows it has the lowest "
        f"{GAPS[gap]} of the encoders that stay within {100 * account.tolerance:g} points of the accuracy of "
        f"{catalog.reference()}, a plain classifier's encoder, and that do not neglect a rare class.",
        f"On the test rows its accuracy is {acc:.1%} and its {GAPS[gap]} is {own_gap:.3f}.",
    ]
    if reference and reference is not chosen:
        cost = reference.runs["acc"].mean() - acc
        lines[-1] += (
            f" It {'costs' if cost >= 0 else 'gains'} {100 * abs(cost):.1f} points of accuracy against "
            f"{catalog.reference()}, whose {GAPS[gap]} is {reference.runs[gap].mean():.3f}."
        )
        if not is_better(chosen, reference, gap):
            lines[-1] += " On these rows it is not clearly the fairer of the two."
    if not chosen.beats_majority:
        lines[-1] += " That is no better than guessing the commonest class, so do not rely on this pick."
    elif acc - chosen.estimates["acc"].margin <= chosen.runs["majority_acc"].mean():
        lines[-1] += " The test rows do not show clearly that it beats guessing the commonest class."
    lines += [*noise(chosen), leak(chosen, account)]
    coded = [entry for entry in entries.values() if "leakage" in entry.estimates and entry.beats_majority]
    least = min(coded, key=lambda entry: entry.estimates["leakage"].mean, default=chosen)
    if is_better(least, chosen, "leakage"):
        lines[-1] += (
            f" {least.title} leaks least, with {least.estimates['leakage'].mean:.2f}, "
            f"at an accuracy of {least.estimates['acc'].mean:.1%}."
        )
    return [*lines, against_controls(column, account)]


def leaders(column: Column) -> list[str]:
    """Who leads in each metric, where each method is one point."""
    lines = []
    for metric in TRIPLE:
        if best := column.best[metric]:
            means = {
                entry.method: entry.estimates[metric].mean for entry in column.entries if entry.method in best
            }
            first, *ties = sorted(means, key=means.__getitem__, reverse=metric == "acc")
            name = "accuracy" if metric == "acc" else LABELS[metric]
            lines.append(f"in {name}, {standing(first, means[first], ties)}")
    return [f"Among the methods, {'; '.join(lines)}."] if lines else []


def audit(column: Column, account: Account) -> list[str]:
    entry = next(entry for entry in column.entries if entry.method == AUDITED)
    if entry.runs.empty:
        return []
    means = entry.runs[["acc", "majority_acc", "eod", "dp"]].mean()
    return [
        f"A probe on these rows predicts {account.target} with an accuracy of {means['acc']:.1%}; "
        f"always guessing the commonest class gives {means['majority_acc']:.1%}.",
        f"Its {GAPS['eod']} is {short(means['eod'])}, and its {GAPS['dp']} is {short(means['dp'])}.",
        *noise(entry),
        leak(entry, account),
    ]


def by_group(entry: Entry, account: Account) -> Table:
    counts = np.sum([json.loads(text) for text in entry.runs["counts"]], 0) / len(entry.runs)
    rows = counts.sum((1, 2))
    # Of many classes the page has room for the commonest.
    shown = [1] if account.positive else np.argsort(-counts.sum((0, 2)), kind="stable")[:4]
    rates = [ratio(counts.sum(axis)[:, label], rows) for label in shown for axis in (2, 1)]
    names = [f"{words} {list(account.classes)[label]}" for label in shown for words in ("Is", "Predicted")]
    figures = np.transpose([ratio(counts.trace(axis1=1, axis2=2), rows), *rates])
    cells = [
        [Cell(group), Cell(f"{size:,.0f}"), *(Cell(short(value)) for value in values)]
        for group, size, values in zip(account.groups, rows, figures, strict=True)
    ]
    return Table(
        f"{entry.title}, by {account.sensitive}: shares of the test rows",
        ["Group", "Rows", "Acc", *names],
        [cells],
    )
