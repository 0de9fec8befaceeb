"""What a table's rows show, in plain words."""

import pandas as pd

from fairbench.catalog import entries as catalog
from fairbench.catalog.metrics import LABELS, TRIPLE
from fairbench.report.fronts import standing
from fairbench.report.tables import short
from fairbench.results.account import AUDITED, Account
from fairbench.results.selection import keeps_signal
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
        f"A probe on these rows predicts {account.target}. Its {account.measure} is {means['acc']:.1%}; "
        f"always guessing the commonest class gives {means['majority_acc']:.1%}.",
        f"Its {GAPS['eod']} is {short(means['eod'])}, and its {GAPS['dp']} is {short(means['dp'])}.",
        *noise(entry),
        leak(entry, account),
    ]
