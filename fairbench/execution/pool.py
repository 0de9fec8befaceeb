"""Runs many `fit` commands on worker processes that stay alive, since importing Lightning takes seconds."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from fairbench.errors import FairbenchError
from fairbench.execution.jobs import Job, Outcome, Work
from fairbench.machine import cores, start_children_on_huge_pages


def kill_group(leader: int) -> None:
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def attempt(work: Work, args: Sequence[str]) -> Outcome:
    try:
        return work(args)
    except (FairbenchError, OSError) as error:
        return Outcome(error=str(error))
    except Exception as error:
        return Outcome(error=f"{type(error).__name__}: {error}")


def serve(pipe: Connection, environment: dict[str, str], work: Work) -> None:
    """A worker's life. Its parent handles Ctrl-C, and it does not outlive its parent."""
    os.environ.update(environment)
    if os.name == "posix":
        os.setsid()  # Out of the terminal's reach, and in one group with any ranks that it starts.

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        kill_group(os.getpid())
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    with suppress(EOFError):
        while True:
            pipe.send(attempt(work, pipe.recv()))


class Worker:
    def __init__(self, environment: dict[str, str], work: Work) -> None:
        context = multiprocessing.get_context("spawn")
        self.environment = environment
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, environment, work))
        start_children_on_huge_pages()
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        kill_group(self.process.pid)  # type: ignore[arg-type]
        self.process.join()


class Pool:
    """Its workers wait between one list of jobs and the next, until it is closed."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.idle: list[Worker] = []

    @property
    def size(self) -> int:
        return len(self.idle)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().stop()

    def worker(self, environment: dict[str, str]) -> Worker:
        for worker in self.idle:
            if worker.environment == environment and worker.process.is_alive():
                self.idle.remove(worker)
                return worker
        return Worker(environment, self.work)

    def run(
        self, jobs: Sequence[Job], slots: Sequence[dict[str, str]]
    ) -> Generator[tuple[Job, Outcome], None, None]:
        """Yield each job with its outcome as it ends. A failure, even a worker's death, costs only its job.

        Args:
            slots: The environment variables of each worker. The workers share the cores equally.
        """
        slots = slots[: len(jobs)]
        waiting = deque(jobs)
        busy: dict[Any, tuple[Worker, Job]] = {}

        def assign(environment: dict[str, str]) -> None:
            if waiting:
                worker, job = self.worker(environment), waiting.popleft()
                busy[worker.pipe] = worker, job
                with suppress(OSError):  # A dead worker shows as the end of its pipe, below.
                    worker.pipe.send(job.args)

        try:
            for slot in slots:
                assign({"OMP_NUM_THREADS": str(max(1, cores() // len(slots)))} | slot)
            self.close()  # Those that fit no slot.
            while busy:
                worker, job = busy.pop(wait(list(busy))[0])
                try:
                    outcome = worker.pipe.recv()
                    self.idle.append(worker)
                except (EOFError, OSError):
                    worker.stop()
                    outcome = Outcome(error=f"Its process died (exit code {worker.process.exitcode}).")
                assign(worker.environment)
                yield job, outcome
        finally:
            for worker, _ in busy.values():
                worker.stop()
