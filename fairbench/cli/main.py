"""The `fairbench` command. Heavy imports wait until a subcommand needs them."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from fairbench import __version__
from fairbench.errors import FairbenchError

LIGHTNING = {
    "fit": "train one method, probe it, and write its run folder (LightningCLI)",
    "test": "score a checkpoint on the test rows (LightningCLI)",
}


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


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

    reproduce = commands.add_parser(
        "reproduce", parents=[many], allow_abbrev=False, help="run a paper's table"
    )
    reproduce.add_argument("table", choices=["table1", "table2", "null-sampling"])
    reproduce.add_argument("--datasets", type=names, metavar="A,B", help="default: all that are on disk")
    reproduce.add_argument("--methods", type=names, metavar="A,B", help="default: all, with the controls")
    reproduce.add_argument("--seeds", type=positive, metavar="N", help="default: the profile's")
    reproduce.add_argument(
        "--profile", choices=["quick", "paper"], help="default: paper with a GPU, else quick"
    )
    reproduce.set_defaults(module="batches")

    sweep = commands.add_parser(
        "sweep", parents=[many], allow_abbrev=False, help="run a wandb sweep file locally, and choose"
    )
    sweep.add_argument("file", help="such as configs/sweeps/adult-fades.yaml")
    sweep.add_argument("--count", type=positive, metavar="N", help="the most settings to try")
    sweep.set_defaults(module="batches")

    report = commands.add_parser("report", help="rebuild tables and plots from a folder's records")
    report.add_argument("folder", type=Path, metavar="DIR")
    report.set_defaults(module="batches")

    data = commands.add_parser("data", help="see which datasets are on disk, or fetch one")
    actions = data.add_subparsers(dest="action", required=True)
    actions.add_parser("status", help="what is on disk, and where")
    actions.add_parser("fetch", help="download and check a dataset").add_argument("name")
    data.set_defaults(module="datasets")
    return parser


def dispatch(args: list[str]) -> int:
    if args and args[0] in LIGHTNING:
        from fairbench.cli.single import run

        return run(args[0], args[1:])
    options = build_parser().parse_args(args)
    return getattr(import_module(f"fairbench.cli.{options.module}"), options.command)(options)


def main(args: Sequence[str] | None = None) -> int:
    try:
        return dispatch(list(sys.argv[1:] if args is None else args))
    except (FairbenchError, OSError) as error:
        print(f"fairbench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fairbench: stopped. The same command goes on from here.", file=sys.stderr)
        return 130
