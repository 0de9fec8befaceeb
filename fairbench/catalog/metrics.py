"""The metrics that tables and plots show. `docs/protocol.md` defines them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    heading: str
    """Of its column in a table."""
    label: str
    """Of its axis in a plot."""
    lower_is_better: bool = False


METRICS = {
    "acc": Metric("Acc", "Accuracy"),
    "mlp_acc": Metric("MLP", "An MLP's accuracy"),
    "eod": Metric("EOD", "EOD", lower_is_better=True),
    "dp": Metric("DP", "DP", lower_is_better=True),
    "leakage": Metric("Leak", "Leakage (AUC)", lower_is_better=True),
    "leakage_combined": Metric("Combined", "Combined leakage (AUC)", lower_is_better=True),
    "digit_acc": Metric("Digit", "Digit recovered"),
    "color_acc": Metric("Colour", "Colour recovered"),
    "swap_digit_kept": Metric("Swap: digit kept", "Digit kept in a swap"),
    "swap_color_taken": Metric("Swap: colour taken", "Colour taken in a swap"),
}
HEADINGS = {name: metric.heading for name, metric in METRICS.items()}
LABELS = {name: metric.label for name, metric in METRICS.items()}

EVEN = 0.5
"""The threshold at which both kinds of error cost the same."""

TRIPLE = ["acc", "eod", "dp"]
"""Those of Table 1."""
HEADLINE = [*TRIPLE, "leakage"]
RECOVERY = ["digit_acc", "color_acc", "swap_digit_kept", "swap_color_taken"]
"""Those of Table 2."""

VIEWS = ("z_y", "z_s", "x_y", "x_s")
"""Under the three-way protocol: each part of an invertible network's latent, and the preimage of each."""
VIEW_METRICS = ("acc", "dp", "nmi", "leakage")
"""A record has these for each view, as `z_s_acc` and so on."""


def is_lower_better(name: str) -> bool:
    return name in METRICS and METRICS[name].lower_is_better


ERASING = 0.3
"""An eraser's usual strength."""
