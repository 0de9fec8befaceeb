"""One `quick` run on photographs, on all cores: `python -m benchmarks.image_run [CONFIG]`."""

import sys
import tempfile

from benchmarks.measure import measure, show

if __name__ == "__main__":
    config = sys.argv[1] if len(sys.argv) > 1 else "configs/utkface/fades.yaml"
    with tempfile.TemporaryDirectory() as out:
        quiet = (f"--trainer.default_root_dir={out}", "--trainer.enable_progress_bar=false")
        result = measure("-m", "fairbench", "fit", "--config", config, *quiet)
    print(result.lines[0], end="")
    show("start-up, training and the probe", result.seconds, 180, "s")
    print(f"peak memory: {result.peak_mb:,.0f} MB")
