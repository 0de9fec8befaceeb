"""The settings that a wandb sweep's `parameters` describe."""

import itertools
import math
import random
from typing import Any

from fairbench.errors import FairbenchError, require_known

Parameters = dict[str, dict[str, Any]]

MAX_SETTINGS = 100_000

CONTINUOUS = ("uniform", "log_uniform", "log_uniform_values", "normal", "log_normal")
DISTRIBUTIONS = ("int_uniform", *CONTINUOUS, *(f"q_{name}" for name in CONTINUOUS))


def distribution(spec: dict[str, Any]) -> str:
    whole = isinstance(spec.get("min"), int) and isinstance(spec.get("max"), int)
    return spec.get("distribution", "int_uniform" if whole else "uniform")


def listed(spec: dict[str, Any]) -> list[Any] | None:
    """The values of a parameter that names them."""
    return [spec["value"]] if "value" in spec else spec.get("values")


def check(parameters: Parameters) -> None:
    for key, spec in parameters.items():
        if not isinstance(spec, dict) or "parameters" in spec:
            raise FairbenchError(
                f"The sweep parameter '{key}' needs a flat dotted key with `values` or a range."
            )
        values = listed(spec)
        if values is not None and not (isinstance(values, list) and values):
            raise FairbenchError(
                f"The `values` of the sweep parameter '{key}' must be a list of one or more."
            )


def grid(parameters: Parameters) -> list[dict[str, Any]]:
    axes = []
    for key, spec in parameters.items():
        values: Any = listed(spec)
        if values is None and distribution(spec) == "int_uniform":
            values = range(spec["min"], spec["max"] + 1)
        if values is None:
            raise FairbenchError(f"A grid needs `values` for '{key}'. Ranges need `method: random`.")
        axes.append(values)
    if (size := math.prod(map(len, axes))) > MAX_SETTINGS:
        raise FairbenchError(f"This grid has {size:,} settings, and the limit is {MAX_SETTINGS:,}.")
    return [dict(zip(parameters, values, strict=True)) for values in itertools.product(*axes)]


def draw(key: str, spec: dict[str, Any], generator: random.Random) -> Any:
    if (values := listed(spec)) is not None:
        return generator.choices(values, spec.get("probabilities"))[0]
    kind = require_known(distribution(spec), DISTRIBUTIONS, f"distribution of {key}")
    try:
        # float(), because YAML reads 1e-3 as text.
        if kind.endswith("normal"):
            value = generator.gauss(float(spec.get("mu", 0)), float(spec.get("sigma", 1)))
        elif kind == "int_uniform":
            return generator.randint(spec["min"], spec["max"])
        else:
            bounds = [float(spec["min"]), float(spec["max"])]
            value = generator.uniform(*(map(math.log, bounds) if kind.endswith("values") else bounds))
    except (KeyError, TypeError, ValueError) as error:
        raise FairbenchError(
            f"The sweep parameter '{key}' has no usable range for {kind}: {error!r}."
        ) from error
    value = math.exp(value) if "log" in kind else value
    if kind.startswith("q_"):
        step = spec.get("q", 1)
        return round(value / float(step)) * (step if isinstance(step, int) else float(step))
    return float(f"{value:.4g}")


def sample(parameters: Parameters, count: int) -> list[dict[str, Any]]:
    """Always the same draws, so that a repeated or extended sweep finds its runs finished."""
    if count > MAX_SETTINGS:
        raise FairbenchError(f"{count:,} settings are over the limit of {MAX_SETTINGS:,}.")
    generator = random.Random(0)
    return [{key: draw(key, spec, generator) for key, spec in parameters.items()} for _ in range(count)]
