"""The self-contained `report.html`."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairbench.catalog.entries import method_order, method_title
from fairbench.catalog.metrics import LABELS
from fairbench.catalog.papers import bias_study
from fairbench.report import front_plots, null_sampling, plots
from fairbench.report.layout import Table
from fairbench.results.records import CAPTIONS, FIGURES
from fairbench.results.standings import Standings
from fairbench.results.summary import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL_TRIALS = "Every setting of the search: accuracy against EOD."


@dataclass(frozen=True)
class Picture:
    caption: str
    content: bytes
    kind: str = "png"

    @property
    def uri(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Section:
    table: Table
    pictures: list[Picture] = field(default_factory=list)
    folded: dict[str, list[Picture]] = field(default_factory=dict)
    is_open: bool = True


@dataclass(frozen=True)
class Answer:
    """What opens the page, for one dataset."""

    title: str
    sentences: list[str]
    picture: Picture | None
    pdf: str
    """The path of that picture's other form, from the page."""


def drawn(figures: dict[str, Figure | None]) -> list[Picture]:
    return [Picture(caption, plots.render(figure)) for caption, figure in figures.items() if figure]


@plots.style()
def column_pictures(column: Column) -> list[Picture]:
    figures: dict[str, Figure | None] = {}
    if any(entry.published and entry.estimates for entry in column.entries):
        figures["Ours against the paper, with 95% intervals."] = plots.against_paper(column)
    if any("leakage" in entry.estimates for entry in column.entries):
        figures["How much of s each representation gives away."] = plots.leakage(column)
    if len(trials := column.trials.dropna(subset=column.trials.columns.intersection(["acc"]))):
        figures[ALL_TRIALS] = plots.trial_trade_off(trials)
    return drawn(figures)


@plots.style()
def bias_pictures(columns: list[Column]) -> list[Picture]:
    metrics = bias_study(columns[0].dataset).plotted
    runs = pd.concat([column.runs for column in columns])
    return drawn(
        {
            f"{LABELS[metric]} against the bias.": null_sampling.curve_plot(columns, metric)
            for metric in metrics
            if runs[metric].notna().any()
        }
    )


@plots.style()
def size_pictures(means: pd.DataFrame) -> list[Picture]:
    return drawn({"The effect of the size of z_s.": null_sampling.size_plot(means)})


@plots.style()
def search_pictures(trials: pd.DataFrame) -> list[Picture]:
    trials = trials[trials["acc"].notna()]
    if trials.empty:
        return []
    figures: dict[str, Figure | None] = {}
    methods = sorted(trials["method"].unique(), key=method_order)
    for method in methods:
        caption = f"The search of {method_title(method)}: means over seeds, on validation rows."
        figures[caption] = plots.curves(trials[trials["method"] == method])
    figures[ALL_TRIALS] = plots.trial_trade_off(trials)
    if len(trials) > 1:
        figures["Parallel coordinates, with the chosen setting in red."] = plots.parallel_coordinates(trials)
    return drawn(figures)


@plots.style()
def weight_pictures(standings: Standings) -> list[Picture]:
    return drawn(
        {"Each trial's validation metrics against its fairness weight.": front_plots.by_weight(standings)}
    )


def run_figures(column: Column, folder: Path) -> dict[str, list[Picture]]:
    """The paper's figures, from the first run of each method that drew them."""
    found = {}
    for entry in column.entries:
        for run in entry.runs["run"]:
            paths = [path for name in CAPTIONS if (path := folder / run / FIGURES / name).exists()]
            if paths:
                pictures = [
                    Picture(CAPTIONS[path.name], path.read_bytes(), path.suffix[1:]) for path in paths
                ]
                found[f"Figures of {entry.title}"] = pictures
                break
    return found


def html(
    name: str, verdict: list[str], answers: list[Answer], guide: list[str], sections: list[Section]
) -> str:
    import jinja2

    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    return template.render(name=name, verdict=verdict, answers=answers, guide=guide, sections=sections)
