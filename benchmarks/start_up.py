"""How soon the commands that train nothing first print: `python -m benchmarks.start_up`."""

import shutil
import tempfile

from benchmarks.measure import RECORDS, measure, show

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(RECORDS / "table1", folder, dirs_exist_ok=True)
        for args in (["--help"], ["data", "status"], ["report", folder]):
            taken = measure("-m", "fairbench", *args)
            show(
                f"{args[0]}, which ends after {taken.seconds:.1f} s",
                1000 * taken.first_line_seconds,
                1000,
                "ms",
            )
