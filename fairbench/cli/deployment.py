"""`fairbench transform` and `predict`."""

from argparse import Namespace

from fairbench.data.reading.cells import FileOptions
from fairbench.deployment.transform import deploy


def transform(options: Namespace) -> int:
    for note in deploy(
        options.command,
        options.run,
        options.path,
        options.out,
        options.export,
        options=FileOptions(options.header, options.sheet, options.encoding),
        decimal=options.decimal,
        keep=options.keep,
        model=options.model,
        is_whole_process=options.is_whole_process,
    ):
        print(note)
    return 0


predict = transform
