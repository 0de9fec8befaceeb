"""Writes a finished run's representations of new rows, and its encoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from fairbench.data.reading.cells import FileOptions
from fairbench.deployment.destinations import require_destinations, require_nothing_added, training_table
from fairbench.deployment.sheets import write_table
from fairbench.errors import FairbenchError
from fairbench.framework import forgo_lightning
from fairbench.machine import importing_torch


def transform(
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
    if bool(data) != bool(out) or not (out or export):
        raise FairbenchError(
            "Give DATA and --out FILE for representations, or --export FILE for the encoder, or both."
        )
    require_destinations(run, data, out, export)
    with importing_torch():  # Only now, so that a refusal does not wait for it.
        if is_whole_process and model is None:
            forgo_lightning()
        from fairbench.deployment.encoder import Encoder

    encoder = Encoder.load(run, model)
    if data and out:
        rows = encoder.read(data, options, decimal, list(keep))
        require_nothing_added(out, rows.columns)
        codes = encoder.codes(rows)
        kept = rows.kept.rename(columns=lambda name: f"{name} (kept)" if name in codes else name)
        write_table(pd.concat([kept, codes], axis=1), out)
        yield from rows.notes
        if (trained := training_table(run)) and trained.exists() and trained.samefile(data):
            yield "Most of these rows trained the encoder, so an audit of them would be too good."
        if empty := int(codes.iloc[:, 0].isna().sum()):
            yield f"{empty:,} row(s) are empty, since their image is absent or unreadable."
        yield f"Wrote {len(codes):,} rows of {codes.shape[1]} values to {out}"
    if export:
        encoder.export(export)
        yield f"Wrote the encoder to {export}"
