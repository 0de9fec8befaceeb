"""A table as text, and its forms for the terminal, Markdown and LaTeX."""

import re
from dataclasses import dataclass, field
from typing import Any

import rich.box
import rich.console
import rich.table
from rich.text import Text


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    heading: list[str]
    sections: list[list[list[Cell]]]
    """Groups of rows, with a rule between them."""
    notes: list[str] = field(default_factory=list)
    prose: bool = False
    """Whether its cells are words, which go to the left, and not numbers."""


def terminal(table: Table, width: int) -> rich.console.Group:
    """Columns that do not fit in `width` go to a further block, which repeats the first column."""
    # Starred too, since bold is lost in a log file.
    sections = [
        [[Text("*" + cell.text, "bold") if cell.bold else Text(cell.text) for cell in row] for row in section]
        for section in table.sections
    ]
    rows = [list(map(Text, table.heading)), *(row for section in sections for row in section)]
    widths = [max(len(row[index]) for row in rows) + 2 for index in range(len(table.heading))]
    blocks = [[0]]
    for index in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[shown] for shown in blocks[-1]) + widths[index] - 2 > width:
            blocks.append([0])
        blocks[-1].append(index)

    parts: list[rich.console.RenderableType] = [Text(table.title, "bold")]
    for block in blocks:
        grid = rich.table.Table(
            box=rich.box.HORIZONTALS, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for index in block:
            side: Any = "right" if index and not table.prose else "left"
            grid.add_column(Text(table.heading[index]), overflow="fold", justify=side)
        for section in sections:
            for row in section:
                grid.add_row(*(row[index] for index in block))
            grid.add_section()
        parts += [grid, ""]
    return rich.console.Group(*parts, *(Text(note, "dim") for note in table.notes), "")


def escape(text: str) -> str:
    """For Markdown."""
    return re.sub(r"([\\`*\[\]<>|$&~]|\b_|_\b)", r"\\\1", text)


def markdown(table: Table, level: int = 2) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    rows = [
        line([f"**{escape(cell.text)}**" if cell.bold else escape(cell.text) for cell in row])
        for section in table.sections
        for row in section
    ]
    rule = line(["---", *["---" if table.prose else "--:"] * (len(table.heading) - 1)])
    notes = ["", *(f"- {escape(note)}" for note in table.notes)] if table.notes else []
    heading = line([escape(name) for name in table.heading])
    return "\n".join([f"{'#' * level} {escape(table.title)}", "", heading, rule, *rows, *notes, ""])


LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "†": r"$\dagger$"}
)


def latex(table: Table) -> str:
    """A `table*` environment that needs the booktabs package."""

    def line(cells: list[Cell]) -> str:
        texts = [cell.text.translate(LATEX) for cell in cells]
        marked = (
            rf"\textbf{{{text}}}" if cell.bold else text for text, cell in zip(texts, cells, strict=True)
        )
        return " & ".join(marked) + r" \\"

    caption = " ".join([f"{table.title}.", *table.notes]).translate(LATEX)
    return "\n".join(
        [
            r"\begin{table*}\centering\scriptsize\setlength{\tabcolsep}{2.5pt}",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{l{('l' if table.prose else 'r') * (len(table.heading) - 1)}}}",
            r"\toprule",
            line([Cell(name) for name in table.heading]),
            *(text for section in table.sections for text in (r"\midrule", *map(line, section))),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table*}",
            "",
        ]
    )
