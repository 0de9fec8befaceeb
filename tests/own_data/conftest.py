import contextlib
import io

import pytest

from fairbench.cli.main import main
from tests.people import people
from tests.planted import run_jobs_here, shorten_probe

AWKWARD = {"score": "<b>x</b>", "height": "=1+1", "sex": "a_b & 5%", "hired": "$x"}
LABELS = {"Male": "<i>m</i> $a^$", "Female": "[red]f\x1b[31m", "yes": "=2+2", "no": "\\no"}


@pytest.fixture(scope="session")
def compared(tmp_path_factory):
    """A comparison's folder, its table, and what the command printed. The table's names are all awkward."""
    folder = tmp_path_factory.mktemp("compared")
    table = people(900).replace(LABELS).rename(columns=AWKWARD)
    table.to_csv(folder / "=my table.csv", index=False)
    options = ["--target=$x", "--sensitive=a_b & 5%", "--transfer=city", "--set=trainer.max_steps=40"]
    methods = "--methods=fades,fairdisco,docs.laftr.LAFTR,majority"
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        run_jobs_here(patch)
        shorten_probe(patch)
        assert (
            main(["compare", str(folder / "=my table.csv"), *options, methods, f"--out={folder / 'out'}"])
            == 0
        )
    return folder / "out", table, printed.getvalue()
