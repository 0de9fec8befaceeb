"""What a reader must know beside a table."""

import pandas as pd

from fairbench.catalog import entries
from fairbench.catalog.papers import SEEN_IN_PRETRAINING
from fairbench.results.cells import is_pretrained
from fairbench.results.summary import Column

PAPER_SIZE = 128

UNPAIRED = "The runs' predictions are not here, so intervals and ties come from unpaired counts."
READING = (
    "Results are means over n seeds. ± is a 95% interval over both the seeds and the sampling of the rows; "
    "at n = 1 it covers the rows alone. Bold (* in a terminal) marks the best method and those tied with it; "
    "controls, and rows marked !, are not ranked. Trials is the number of settings in the recorded search; "
    "0 means that the row has had no search of its own."
)
GAPS = (
    "EOD, the equalised odds difference, is the gap between groups in the true positive rate plus that in "
    "the false positive rate. Chance is the EOD that a perfectly fair classifier would show on these rows. "
    "DP, the demographic parity difference, is the gap in the rate of positive predictions. Leak is the AUC "
    "with which an attacker reads s from the representation; 0.5 is none. Release says whether that is the "
    "posterior's mean or a sample."
)
TERMS = f"{GAPS} Uses: y if it trains on the target, s if it needs s at inference."


def data_note(title: str, run: pd.Series) -> str:
    """From any one finished run."""
    run = run.dropna()
    train, val, test = (int(run[f"{split}_rows"]) for split in ("train", "val", "test"))
    note = f"{title}: {train:,} training, {val:,} validation and {test:,} test rows"
    if "meta_rows" in run:
        note = note.replace(" training,", f" biased training, {run['meta_rows']:,.0f} meta,")
    if "image_size" in run:
        note += f" at {run['image_size']:.0f} px"
    if "source_size" in run:
        note += f", from files of {run['source_size']:.0f} px"
    note += "."
    present = run.get(
        "rows_before_bias", train + val + test + run.get("meta_rows", 0) + run.get("certify_rows", 0)
    )
    share = present / run.get("full_rows", present)
    # Microsoft's Dogs and Cats, for one, is whole with two unreadable files.
    partial = share < 0.999
    if partial:
        note += f" A partial copy: {share:.1%} of the set, so base rates, and with them DP, may differ."
    if "certify_rows" in run:
        note += f" Another {run['certify_rows']:,.0f} are set aside for the certificate."
    if "threshold" in run:
        note += (
            f" The threshold is {run['threshold']:g}, so Acc here is the weighted accuracy, in which "
            f"a positive row counts {1 / run['threshold'] - 1:.3g} times."
        )
    if "skipped" in run:
        note += f" Files skipped: {run['skipped']}."
    if "source_size" in run:
        full_size = min(run["image_size"], run["source_size"]) >= PAPER_SIZE
        if partial or not full_size or run["profile"] != "paper":
            note += " This is not the paper's setting."
    return note


def absent(dataset: str, profile: str) -> str:
    note = f"{entries.dataset_title(dataset)} has no runs of the {profile} profile here."
    is_fetched = entries.datasets()[dataset].source.folder
    return f"{note} For its data: fairbench data fetch {dataset}" if is_fetched else note


def column_notes(column: Column) -> list[str]:
    notes = [data_note(column.title, column.runs.iloc[0])] if len(column.runs) else []
    for fact, noun in (("latents", "Latents"), ("backbone", "Backbone")):
        known = {entry.title: value for entry in column.entries if (value := entry.fact(fact))}
        values = [f"{value:.0f}" if isinstance(value, float) else str(value) for value in known.values()]
        if len(set(values)) > 1:
            usual = max(values, key=values.count)
            others = [
                f"{name} has {value}" for name, value in zip(known, values, strict=True) if value != usual
            ]
            notes.append(f"{noun}: {usual}, but {', '.join(others)}.")
    if starts := sorted(
        {str(entry.fact("backbone")) for entry in column.entries if is_pretrained(entry.runs)}
    ):
        notes.append(f"Encoders start from {', '.join(starts)}. The paper does not say how its own began.")
        notes += filter(None, [SEEN_IN_PRETRAINING.get(column.dataset)])
    for entry in column.entries:
        if entry.caveat:
            notes.append(f"† {entry.title}: {entry.caveat}")
        if entry.problems:
            notes.append(f"! {entry.title}: {'; '.join(entry.problems)}")
        elif not entry.sound:
            notes.append(f"! {entry.title}: the probe does not beat the majority class.")
    if not column.paired:
        notes.append(UNPAIRED)
    return notes


def recovery_notes(column: Column) -> list[str]:
    notes = [
        "In percent. Two oracles, trained on unbiased images, read the digit and the colour of each "
        "reconstruction. The swap decodes an image with another's sensitive latents, and counts how often "
        "the digit is kept and the other's colour is taken.",
        "FairDisCo's decoder is given the true colour. FFVAE's ten colour logits come on top of its latents.",
        "The training rows are biased on purpose, so settings are chosen on an unbiased validation split.",
    ]
    if len(column.runs):
        digit, color = (column.runs[f"oracle_{name}_acc"].mean() for name in ("digit", "color"))
        notes.append(
            f"On the original test images the oracles score {digit:.2%} (digit) and {color:.2%} (colour)."
        )
    return notes
