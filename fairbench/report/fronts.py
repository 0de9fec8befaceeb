"""A search's fronts, in words and as tables."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from fairbench.catalog.entries import dataset_title, method_title
from fairbench.catalog.metrics import HEADINGS, HEADLINE
from fairbench.report import notes
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import sections, short
from fairbench.results.fronts import ANY, LIMITS
from fairbench.results.standings import Lead, Standings
from fairbench.results.store import NO_RESULT

NAMES = {"eod": "EOD", "dp": "DP", "leakage": "Leakage"}
MOST_NAMED = 4
GUIDE = (
    "For each limit on a gap, a method's front has its most accurate trial whose mean gap on validation rows "
    "is within the limit. Only then is that trial scored on the test rows: a table gives its accuracy and, "
    "in brackets, the gap that it achieves there. An empty place means that no trial met the limit. Bold "
    "(* in a terminal) marks the most accurate row and those whose paired 95% interval against it holds 0. "
    "Rows that need s are not ranked, nor are those marked !, whose test gap is clearly over the limit. "
    "Leakage is ranked within each release, and s marks a sample."
)


def listed(methods: Sequence[str]) -> str:
    names = list(map(method_title, methods))
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def limit_text(limit: float) -> str:
    return "any" if limit == ANY else f"{limit:g}".removeprefix("0")


def standing(method: str, value: float, ties: Sequence[str]) -> str:
    return f"{method_title(method)} ({short(value)}) " + (
        f"ties with {listed(ties)}" if ties else "leads alone"
    )


def clause(leads: list[Lead]) -> str:
    """Of neighbouring limits with one outcome."""
    lead = leads[0]
    where = "with no limit" if lead.limit == ANY else f"within {limit_text(lead.limit)}"
    if len(leads) > 1:
        where += " and above" if leads[-1].limit == ANY else f" to {limit_text(leads[-1].limit)}"
    return f"{where}, {standing(lead.method, lead.acc, lead.ties)}"


def sentences(standings: Standings) -> Iterator[str]:
    for gap in standings.gaps:
        leads = standings.leads(gap)
        if not leads:
            yield f"{NAMES[gap]}: no trial that needs no s beats the majority class within a limit."
        for release, own in groupby(leads, lambda lead: lead.release):
            runs = groupby(own, lambda lead: (lead.method, lead.acc, lead.ties[:MOST_NAMED], len(lead.ties)))
            name = NAMES[gap] + (f" of {release}s" if release else "")
            yield f"{name}: {'; '.join(clause(list(same)) for _, same in runs)}."
    if ahead := list(ahead_with_s(standings)):
        yield f"Reading s does better than all of these: {'; '.join(ahead)}."


def ahead_with_s(standings: Standings) -> Iterator[str]:
    """Where a row that needs s is clearly more accurate than the leader, or alone meets the limit."""
    points = standings.points[standings.points["needs_s"] & ~standings.points["misses"]]
    differences = standings.differences.set_index(["gap", "limit", "method", "other"])
    is_ahead = (differences["difference"] > differences["margin"]).to_dict()
    for (method, gap), rows in points.groupby(["method", "gap"]):
        leaders = {lead.limit: lead.method for lead in standings.leads(gap)}
        limits = [
            limit for limit in rows["limit"] if is_ahead.get((gap, limit, method, leaders.get(limit)), True)
        ]
        if limits:
            yield f"{method_title(method)} at {NAMES[gap]} {', '.join(map(limit_text, limits))}"


def search_notes(standings: Standings) -> list[str]:
    runs, fronts = standings.runs, standings.fronts
    finished = runs[~runs["status"].str.startswith(NO_RESULT)]
    found = [notes.data_note(dataset_title(standings.dataset), finished.iloc[0])] if len(finished) else []
    seeds = " or ".join(map(str, sorted(fronts["seeds"].unique())))
    found.append(f"Means of {seeds} seed(s), in the {' and '.join(fronts['profile'].unique())} profile.")
    for method, rows in runs[runs["status"].str.startswith(NO_RESULT)].groupby("method"):
        found.append(f"{method_title(method)}, in {len(rows)} run(s): {rows['status'].iloc[0]}")
    if not standings.differences["paired"].all():
        found.append("Some runs' predictions were not at hand, so their ties come from unpaired counts.")
    return found


def front_table(standings: Standings, gap: str) -> Table:
    points = standings.points[standings.points["gap"] == gap].set_index(["method", "limit"])
    best = {(method, lead.limit) for lead in standings.leads(gap) for method in (lead.method, *lead.ties)}
    trials = standings.fronts.groupby("method")["trials"].first()

    def cell(method: str, limit: float) -> Cell:
        if (method, limit) not in points.index:
            return Cell("")
        point = points.loc[method, limit]
        marks = [
            " s" if gap == "leakage" and point["release"] == "sample" else "",
            " !" if point["misses"] else "",
        ]
        return Cell(
            f"{short(point['acc'])} ({short(point['achieved'])}){''.join(marks)}", (method, limit) in best
        )

    needing = set(standings.points.loc[standings.points["needs_s"], "method"])
    rows = {
        method: [
            Cell(method_title(method) + (", needs s" if method in needing else "")),
            *(cell(method, limit) for limit in LIMITS[gap]),
            Cell(str(trials[method])),
        ]
        for method in standings.methods
        if method in points.index or (gap != "leakage" and method not in set(standings.points["method"]))
    }
    of_acc, of_gap = map(short, points[["acc_margin", "achieved_margin"]].median())
    margins = f"The median 95% interval is ±{of_acc} for an accuracy and ±{of_gap} for a gap."
    name = "leakage" if gap == "leakage" else NAMES[gap]
    return Table(
        f"{dataset_title(standings.dataset)}: accuracy within each limit on {name}",
        ["Method", *map(limit_text, LIMITS[gap]), "Trials"],
        sections(rows),
        [margins] if len(points) else [],
    )


def first_runs(standings: Standings) -> pd.DataFrame:
    """One for each trial: its first seed, at the length at which all trials of its method ran."""
    runs = standings.runs[standings.runs["seed"] == 0].dropna(subset="val_acc")
    return runs[runs["length"] == runs.groupby("method")["length"].transform("min")]


def reach_table(standings: Standings) -> Table:
    def span(values: pd.Series, show: str = "") -> Cell:
        ends = [
            f"{end:{show}}" if show else short(end) for end in values.dropna().agg(["min", "max"]).dropna()
        ]
        return Cell(" to ".join(dict.fromkeys(ends)))

    runs, rows = first_runs(standings), {}
    counts = standings.runs.groupby("method").size()
    for method in standings.methods:
        if len(own := runs[runs["method"] == method]) > 1:
            metrics = (span(own[f"val_{name}"]) for name in HEADLINE)
            weight = span(own["weight"], ",g")
            rows[method] = [
                Cell(method_title(method)),
                weight,
                *metrics,
                Cell(str(len(own))),
                Cell(str(counts[method])),
            ]
    return Table(
        f"{dataset_title(standings.dataset)}: how far each search reaches, on one seed's validation rows",
        ["Method", "Fairness weight", *(HEADINGS[name] for name in HEADLINE), "Trials", "Runs"],
        sections(rows),
    )
