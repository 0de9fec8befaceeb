"""Work for the pool's tests. It imports no torch, so a worker starts at once."""

import os
import signal
import time
from pathlib import Path

from fairbench.errors import FairbenchError
from fairbench.experiments.pool import Outcome


def act(args):
    match args:
        case ["die"]:
            os.kill(os.getpid(), signal.SIGKILL)
        case ["refuse"]:
            raise FairbenchError("refused")
        case ["hang", path]:
            Path(path).write_text(str(os.getpid()))
            time.sleep(60)
    return Outcome(record={"pid": os.getpid(), "card": os.environ["CUDA_VISIBLE_DEVICES"]})
