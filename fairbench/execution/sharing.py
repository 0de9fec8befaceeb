"""Gives up threads while other programs want the cores."""

import time
from typing import Any

import torch
from lightning import Callback

WINDOW = 1.5
"""The seconds over which it measures."""
STARVED = 0.7
"""Under this share of the time on a core, the training thread has been waiting for one."""
FIRST_RETRY = 20.0


class SharesCores(Callback):
    """Threads wait for each other hundreds of times a step, so one without a core slows a run many times.

    This halves their number when that happens, and tries them all again after ever longer pauses.
    """

    def on_train_start(self, *_: Any) -> None:
        self.most, self.pause, self.retry_at = torch.get_num_threads(), FIRST_RETRY, 0.0
        self.restart()

    def restart(self) -> None:
        self.began, self.used = time.monotonic(), time.thread_time()

    def on_train_batch_end(self, *_: Any) -> None:
        now, count = time.monotonic(), torch.get_num_threads()
        if now - self.began < WINDOW:
            return
        if count > 1 and time.thread_time() - self.used < STARVED * (now - self.began):
            if count == self.most:
                self.retry_at, self.pause = now + self.pause, 2 * self.pause
            torch.set_num_threads(count // 2)
        elif count < self.most and now > self.retry_at:
            torch.set_num_threads(self.most)
        self.restart()
