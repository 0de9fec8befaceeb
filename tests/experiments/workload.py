"""Work for the pool's tests. It imports no torch, so a worker starts at once."""

import os
import signal
import subprocess
import time
from pathlib import Path

from fairbench.errors import FairbenchError
from fairbench.execution.jobs import Outcome


def act(args):
    match args:
        case ["die"]:
            os.kill(os.getpid(), signal.SIGKILL)
        case ["refuse"]:
            raise FairbenchError("refused")
        case ["hang", path]:
            rank = subprocess.Popen(["sleep", "60"])
            Path(path).write_text(f"{os.getpid()} {rank.pid}")
            time.sleep(60)
    return Outcome(record={"pid": os.getpid(), "card": os.environ["CUDA_VISIBLE_DEVICES"]})
