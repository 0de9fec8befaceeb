"""First-time decoding: `python -m benchmarks.decoding FOLDER_OF_FULL_SIZE_CELEBA_FILES`.

The files are repeated to make sets of 3,000 and 30,000, each decoded in a new process. The baseline is the
usual loop that opens, crops and resizes one file after another.
"""

import os
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.measure import measure
from fairbench.data.decoding import decode
from fairbench.data.layouts import images_in


def plain_loop(paths: list[str], size: int, crop: bool) -> None:
    np.stack([ImageOps.fit(Image.open(path).convert("RGB"), (size, size)) for path in paths])


def files_a_second(folder: str, way: str, count: str, size: str) -> float:
    paths = list(islice(cycle(images_in(Path(folder)).values()), int(count)))
    with tempfile.TemporaryDirectory() as os.environ["FAIRBENCH_CACHE"]:
        start = time.perf_counter()
        {"ours": decode, "baseline": plain_loop}[way](paths, int(size), crop=True)
        return len(paths) / (time.perf_counter() - start)


def compare(folder: str) -> None:
    for size in (64, 128):
        cases = (("baseline", 3000), ("ours", 3000), ("ours", 30_000))
        results = [measure("-m", "benchmarks.decoding", folder, way, count, size) for way, count in cases]
        for (way, count), result in zip(cases, results, strict=True):
            rate = float(result.lines[0])
            ratio = rate / float(results[0].lines[0])
            speed = f"{rate:,.0f} a second ({ratio:.1f}x)"
            print(f"{size} px, {way}, {count:,} files: {speed}, {result.peak_mb:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        print(files_a_second(*sys.argv[1:]))
    else:
        compare(sys.argv[1])
