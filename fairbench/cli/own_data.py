"""`fairbench compare`, `audit` and `erase`."""

import shlex
from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path

from fairbench.catalog import configs
from fairbench.catalog.datasets import setups
from fairbench.cli.batches import command_of, exit_status
from fairbench.cli.terminal import Terminal
from fairbench.data.reading.request_file import read_request
from fairbench.data.reading.task import Request
from fairbench.errors import FairbenchError
from fairbench.experiments import compare as comparisons
from fairbench.experiments import erase as erasing
from fairbench.experiments.comparison import CERTIFYING_TRIALS, Aim


def request_of(options: Namespace) -> Request:
    """Options go on top of the keys of a dataset's YAML file."""
    given = {field.name: getattr(options, field.name) for field in fields(Request) if field.name in options}
    needs_target = options.command != "erase"
    if options.path.endswith(configs.SUFFIXES):
        changes = {
            key: value
            for key, value in given.items()
            if key != "path" and value not in (None, [], "") and value is not True
        }
        return replace(read_request(Path(options.path), setups(), needs_target), **changes)
    if absent := [name for name in (*["target"] * needs_target, "sensitive") if not given[name]]:
        raise FairbenchError(f"{options.command} needs --{absent[0]}.")
    return Request(**given)


def as_typed(options: Namespace) -> str:
    return shlex.join(["fairbench", *options.words])


def aim_of(options: Namespace) -> Aim:
    certifies = options.certify is not None
    if certifies and (options.goal not in (None, "dp") or not options.certify):
        raise FairbenchError("--certify takes a bound on DP above 0, and goes with no other --goal.")
    goal, trials = ("dp", CERTIFYING_TRIALS) if certifies else (options.goal or Aim.goal, Aim.trials)
    return Aim(
        options.profile,
        options.seeds,
        goal,
        options.tolerance,
        options.trials or trials,
        options.certify,
        as_typed(options),
    )


def compare(options: Namespace) -> int:
    return exit_status(
        comparisons.compare(command_of(options), request_of(options), aim_of(options), options.methods)
    )


def erase(options: Namespace) -> int:
    request = request_of(options)
    for option in ("split", "time", "weight", "threshold", "transfer"):
        if getattr(request, option):
            raise FairbenchError(f"erase takes no --{option}.")
    erasing.erase(request, options.strength, options.out, Terminal(), as_typed(options))
    return 0


def audit(options: Namespace) -> int:
    return exit_status(comparisons.audit(command_of(options), request_of(options), aim_of(options)))
