"""`transform` and `predict`: write a finished run's outputs for new rows, and export what gives them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from fairbench.data.reading.cells import FileOptions
from fairbench.deployment.destinations import require_destinations, require_nothing_added, training_table
from fairbench.deployment.sheets import write_table
from fairbench.errors import FairbenchError
from fairbench.framework import forgo_lightning, importing_torch
from fairbench.results.erasure import is_eraser
from fairbench.results.selection import run_folder


def deploy(
    command: str,
    run: Path,
    data: Path | None,
    out: Path | None,
    export: Path | None,
    *,
    options: FileOptions,
    decimal: str | None = None,
    keep: Sequence[str] = (),
    model: str | None = None,
    is_whole_process: bool = False,
) -> Iterator[str]:
    """Yields what the user should know, as the work goes. A process that does nothing else is faster."""
    predicts = command == "predict"
    outputs, thing = ("predictions", "classifier") if predicts else ("representations", "encoder")
    if bool(data) != bool(out) or not (out or export):
        raise FairbenchError(
            f"Give DATA and --out FILE for {outputs}, or --export FILE for the {thing}, or both."
        )
    if (erases := is_eraser(run)) and predicts:
        raise FairbenchError(f"{run} holds an eraser, which predicts nothing. Use `transform`.")
    run = run_folder(run, encoder=not predicts)
    require_destinations(command, run, data, out, export)
    with importing_torch():  # Only now, so that a refusal does not wait for it.
        if is_whole_process and model is None:
            forgo_lightning()
        from fairbench.deployment.classifier import Classifier
        from fairbench.deployment.encoder import Encoder
        from fairbench.deployment.eraser import SavedEraser

    encoder = SavedEraser.load(run) if erases else (Classifier if predicts else Encoder).load(run, model)
    if data and out:
        rows = encoder.read(data, options, decimal, list(keep))
        require_nothing_added(out, rows.columns)
        codes = encoder.apply(rows)
        kept = rows.kept.rename(columns=lambda name: f"{name} (kept)" if name in codes else name)
        write_table(pd.concat([kept, codes], axis=1), out)
        yield from rows.notes
        if (trained := training_table(run)) and trained.exists() and trained.samefile(data):
            yield f"Most of these rows trained the {thing}, so an audit of them would be too good."
        if empty := int(codes.iloc[:, 0].isna().sum()):
            yield f"{empty:,} row(s) are empty, since their image or embedding is absent or unreadable."
        yield f"Wrote {len(codes):,} {outputs if predicts else f'rows of {codes.shape[1]} values'} to {out}"
    if export:
        encoder.export(export)
        yield f"Wrote the {thing} to {export}"
