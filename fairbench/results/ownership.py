"""Tells the files that fairbench wrote in an output folder from a user's own, which it must never replace."""

import re
from pathlib import Path

from fairbench.errors import FairbenchError
from fairbench.results.account import ACCOUNT
from fairbench.results.fronts import DIFFERENCES, FRONTS
from fairbench.results.store import RESULTS, TRIALS, read_results

PAGE, MARKDOWN, LATEX, BEST = "report.html", "table.md", "table.tex", "best.yaml"
LATEX_NOTE = r"% Needs \usepackage{booktabs}."

PDF_CREATOR = "fairbench"

BEGINNINGS = {
    RESULTS: rb"dataset,method,seed,profile,run,status,acc,",
    TRIALS: rb"dataset,method,profile,(setup,)?trial,dial,weight,",
    FRONTS: rb"dataset,method,gap,limit,trials,acc,achieved,",
    DIFFERENCES: rb"dataset,gap,limit,method,other,",
    ACCOUNT: rb'\{\s*"format": \d+,\s*"file"',
    PAGE: rb"(?s)<!doctype html>.*<title>fairbench: ",
    LATEX: re.escape(LATEX_NOTE.encode()),
}
COMPANIONS = {MARKDOWN: LATEX, BEST: TRIALS}
"""Files with no telling beginning, and the one that is always written just before each."""
REPORT = (LATEX, MARKDOWN, PAGE)


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ".pdf":
        return f"/Creator ({PDF_CREATOR})".encode() in path.read_bytes()
    if path.name in COMPANIONS:
        return is_ours(path.with_name(COMPANIONS[path.name]))
    with path.open("rb") as file:
        return re.match(BEGINNINGS[path.name], file.read(1024)) is not None


def require_replaceable(folder: Path, *names: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise FairbenchError(f"{folder} is a file, and the output is a folder. Choose another.")
    for path in (folder / name for name in names):
        if path.exists() and not is_ours(path) and (path.is_dir() or path.stat().st_size):
            raise FairbenchError(
                f"{path} would be replaced, and fairbench did not write it. Move it, or use another folder."
            )


def require_own(out: Path, table: str, *names: str) -> None:
    """Refuse a folder with another table's results, or with a user's file where a result is to go."""
    require_replaceable(out, RESULTS, *REPORT, *names)
    if (out / RESULTS).exists() and (others := set(read_results(out)["table"]) - {table}):
        raise FairbenchError(f"{out} holds the results of {others.pop()}. Choose another --out.")
