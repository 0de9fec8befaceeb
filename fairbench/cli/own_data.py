"""`fairbench compare` and `audit`."""

from argparse import Namespace
from dataclasses import fields

from fairbench.cli.batches import command_of, exit_status
from fairbench.data.reading.task import Request
from fairbench.experiments import compare as comparisons
from fairbench.experiments.comparison import Aim


def request_of(options: Namespace) -> Request:
    return Request(
        **{field.name: getattr(options, field.name) for field in fields(Request) if field.name in options}
    )


def aim_of(options: Namespace) -> Aim:
    return Aim(options.profile, options.seeds, options.goal, options.tolerance)


def compare(options: Namespace) -> int:
    return exit_status(
        comparisons.compare(command_of(options), request_of(options), aim_of(options), options.methods)
    )


def audit(options: Namespace) -> int:
    return exit_status(comparisons.audit(command_of(options), request_of(options), aim_of(options)))
