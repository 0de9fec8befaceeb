"""The `fairbench` command. Heavy imports wait until a subcommand needs them."""

import argparse
import io
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from fairbench import __version__
from fairbench.catalog.metrics import ERASING
from fairbench.errors import FairbenchError

LIGHTNING = {
    "fit": "train one method, probe it, and write its run folder (LightningCLI)",
    "test": "score a checkpoint on the test rows (LightningCLI)",
}
PROFILE: dict[str, Any] = {"choices": ["quick", "paper"], "default": "quick", "help": "default: quick"}
METHODS_HELP = "default: all, with the controls. Your own class, Python file or YAML file may join them"


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return float(text)


def add_own_data(commands: Any, many: argparse.ArgumentParser) -> None:
    file = argparse.ArgumentParser(add_help=False)
    add = file.add_argument_group("reading the file").add_argument
    add("--no-header", dest="header", action="store_false", help="name the columns 0, 1, 2 and so on")
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or , if the file does not show which")
    add("--sheet", help="the sheet of a workbook")
    add("--encoding", help="if the text is not UTF-8, UTF-16 or Windows-1252")

    task = argparse.ArgumentParser(add_help=False)
    task.add_argument(
        "path",
        metavar="DATA",
        help="a table, such as a CSV, Parquet or Excel file, or a YAML file of its options",
    )
    add = task.add_argument_group("columns").add_argument
    add("--target", default="", metavar="COL", help="what to predict: a column, or a cut such as 'pay>50'")
    for name, text in {
        "sensitive": "the columns or cuts whose combinations are the groups",
        "drop": "columns to leave out",
        "numeric": "read as numbers; whatever else they hold is missing",
        "categorical": "read as categories",
        "text": "free text, whose inputs are its pretrained features",
    }.items():
        add(f"--{name}", action="append", default=[], metavar="A,B", help=text)
    add("--missing", type=names, metavar="A,B", help="the missing-value tokens, in place of NA, ? and such")
    add("--unit", metavar="COL", help="whose equal values stay in one split, or none (default: found)")

    judged = argparse.ArgumentParser(add_help=False)
    judged.add_argument("--seeds", type=positive, default=1, metavar="N", help="default: 1")
    add = judged.add_argument_group("splits and metrics").add_argument
    add(
        "--transfer", action="append", default=[], metavar="A,B", help="further labels, which no encoder sees"
    )
    add("--positive", metavar="LABEL", help="the positive one of two classes (default: the last by name)")
    add(
        "--threshold",
        type=share,
        metavar="T",
        help="the score above which that is predicted (default: 0.5, unless a class is rare)",
    )
    add("--split", metavar="COL", help="which says train, val or test")
    add("--time", metavar="COL", help="whose latest fifth are the test rows")
    add("--weight", metavar="COL", help="survey weights, for training and for every metric")
    add = task.add_argument_group("pretrained features").add_argument
    add(
        "--pretrained",
        metavar="NAME",
        help="a timm or sentence-transformers model (for text: all-MiniLM-L6-v2)",
    )
    add("--pretrained-size", type=positive, metavar="PX", help="for images (default: the model's, up to 224)")

    shared = {"parents": [task, judged, file, many], "allow_abbrev": False}
    compare = commands.add_parser(
        "compare", help="compare the methods on your own data, and pick one", **shared
    )
    compare.add_argument("--methods", type=names, metavar="A,B", help=METHODS_HELP)
    compare.add_argument(
        "--trials", type=positive, metavar="N", help="for each method (default: 2, or 11 to certify)"
    )
    compare.add_argument(
        "--certify", type=share, metavar="BOUND", help="pick an encoder whose DP is certified within this"
    )
    compare.add_argument("--goal", choices=["eod", "dp", "leakage"], help="what to lower (default: eod)")
    compare.add_argument(
        "--tolerance", type=share, metavar="X", help="the accuracy to give for it (default: 0.02)"
    )
    audit = commands.add_parser("audit", help="probe and attack representations made by any tool", **shared)
    for command in (compare, audit):
        command.set_defaults(module="own_data", goal=None, tolerance=0.02, trials=None, certify=None)

    erase = commands.add_parser(
        "erase",
        parents=[task, file],
        allow_abbrev=False,
        help="hide the groups in embeddings, with no target",
    )
    add = erase.add_argument
    add("--out", type=Path, metavar="DIR", help="the eraser's folder, for `transform` (default: under runs/)")
    add("--strength", type=share, default=ERASING, metavar="X", help=f"more leaks less (default: {ERASING})")
    erase.set_defaults(module="own_data")

    for name, text, outputs, thing in (
        ("transform", "encode new rows", "representations", "encoder"),
        ("predict", "classify new rows", "predictions and scores", "classifier"),
    ):
        command = commands.add_parser(
            name, parents=[file], allow_abbrev=False, help=f"{text}, or export the {thing}"
        )
        add = command.add_argument
        add("run", type=Path, metavar="RUN", help="a run's folder, or a comparison's for its pick")
        add("path", nargs="?", type=Path, metavar="DATA", help="a table, or a folder of images")
        add("--out", type=Path, metavar="FILE", help=f"the {outputs}, as .csv, .tsv or .parquet")
        add("--keep", action="append", default=[], metavar="A,B", help="columns to copy beside them")
        add("--export", type=Path, metavar="FILE", help=f"the {thing} as a .pt2 file, for torch.export.load")
        add("--model", metavar="CLASS", help="the run's method, if it is one of your own")
        command.set_defaults(module="deployment")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fairbench", description="Benchmarks for fair representation learning.")
    parser.add_argument("--version", action="version", version=f"fairbench {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, text in LIGHTNING.items():
        commands.add_parser(name, help=text)

    many = argparse.ArgumentParser(add_help=False)
    many.add_argument("--out", type=Path, metavar="DIR", help="where results go (default: under runs/)")
    many.add_argument("--jobs", type=positive, metavar="N", help="runs at a time (default: what fits)")
    many.add_argument("--devices", type=positive, default=1, metavar="N", help="GPUs or CPU processes a run")
    many.add_argument("--wandb", action="store_true", help="log the runs and their table to wandb")
    many.add_argument(
        "--slurm", nargs="*", metavar="KEY=VALUE", help="submit to Slurm, with options such as partition=gpu"
    )
    many.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an option of `fit` for every run, such as trainer.max_epochs=2; may be repeated",
    )

    profiled = argparse.ArgumentParser(add_help=False, parents=[many])
    profiled.add_argument("--profile", **PROFILE)

    reproduce = commands.add_parser(
        "reproduce", parents=[profiled], allow_abbrev=False, help="run a paper's table"
    )
    reproduce.add_argument("table", choices=["table1", "table2", "null-sampling"])
    reproduce.add_argument(
        "--datasets",
        type=names,
        metavar="A,B",
        help="default: all that are on disk. Or your own class or YAML file",
    )
    reproduce.add_argument("--methods", type=names, metavar="A,B", help=METHODS_HELP)
    reproduce.add_argument("--seeds", type=positive, metavar="N", help="default: the profile's")
    reproduce.set_defaults(module="batches")

    tune = commands.add_parser(
        "tune",
        parents=[profiled],
        allow_abbrev=False,
        help="give each method the same search, and draw fronts",
    )
    add = tune.add_argument
    add(
        "--datasets",
        type=names,
        default=None,
        metavar="A,B",
        help="default: Adult. Or your own class or YAML file",
    )
    add("--methods", type=names, metavar="A,B", help=METHODS_HELP)
    add("--trials", type=positive, default=16, metavar="N", help="for each method (default: 16)")
    add("--seeds", type=positive, default=3, metavar="N", help="for each chosen trial (default: 3)")
    add(
        "--published",
        action="store_true",
        help="aim at the cells of Tables 1 and 2, and also search the networks and their training",
    )
    add("--protocol", choices=["null-sampling"], help="aim at the cells of that table in their place")
    tune.set_defaults(module="batches")

    sweep = commands.add_parser(
        "sweep", parents=[many], allow_abbrev=False, help="run a wandb sweep file locally, and choose"
    )
    sweep.add_argument("file", help="such as configs/sweeps/adult-fades.yaml")
    sweep.add_argument("--count", type=positive, metavar="N", help="the most settings to try")
    sweep.set_defaults(module="batches")

    write = commands.add_parser(
        "write-sweep", allow_abbrev=False, help="write a wandb sweep file from a method's search space"
    )
    write.add_argument("dataset", help="its name, or your own class or YAML file")
    write.add_argument("method", help="its name, or your own class")
    write.add_argument("--profile", **PROFILE)
    write.add_argument("--protocol", choices=["null-sampling"], help="for the three-way protocol")
    write.add_argument("--out", type=Path, metavar="FILE", help="default: DATASET-METHOD.yaml")
    write.set_defaults(module="batches")

    add_own_data(commands, profiled)

    report = commands.add_parser("report", help="rebuild tables and plots from a folder's records")
    report.add_argument("folder", type=Path, metavar="DIR")
    report.set_defaults(module="batches")

    data = commands.add_parser("data", help="see which datasets are on disk, or fetch one")
    actions = data.add_subparsers(dest="action", required=True)
    actions.add_parser("status", help="what is on disk, and where")
    actions.add_parser("fetch", help="download and check a dataset").add_argument("name")
    data.set_defaults(module="datasets")
    return parser


def with_negative_values(args: list[str]) -> list[str]:
    """argparse would take the value of `--missing -9,999` for an option."""
    joined: list[str] = []
    for arg in args:
        if joined and joined[-1] in ("--missing", "--positive") and re.match(r"-($|[^-]|-+(,|$))", arg):
            joined[-1] += f"={arg}"
        else:
            joined.append(arg)
    return joined


def dispatch(args: list[str], is_whole_process: bool) -> int:
    if args and args[0] in LIGHTNING:
        from fairbench.cli.single import run

        return run(args[0], args[1:])
    options = build_parser().parse_args(
        with_negative_values(args), argparse.Namespace(is_whole_process=is_whole_process, words=args)
    )
    return getattr(import_module(f"fairbench.cli.{options.module}"), options.command.replace("-", "_"))(
        options
    )


def main(args: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label that the terminal cannot show must not end a run.
        sys.stdout.reconfigure(errors="replace")
    try:
        return dispatch(list(sys.argv[1:] if args is None else args), args is None)
    except (FairbenchError, OSError) as error:
        print(f"fairbench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fairbench: stopped. The same command goes on from here.", file=sys.stderr)
        return 130
