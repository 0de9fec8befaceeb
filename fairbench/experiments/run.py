"""One run: `fit` or `test` it, and write its folder."""

import logging
import os
import platform
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock
from lightning import Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from fairbench import __version__, records
from fairbench.data.cmnist import ColoredMNIST
from fairbench.data.own import is_format_1
from fairbench.errors import FairbenchError
from fairbench.evaluation.probe import Probe, threads
from fairbench.experiments import configs, run_folder
from fairbench.experiments.checkpoints import SafeCheckpointIO, Saver, read_checkpoint
from fairbench.experiments.identity import file_hash, setting_id
from fairbench.experiments.jobs import Outcome
from fairbench.experiments.parsing import RunCLI
from fairbench.experiments.pictures import log_figures, save_figures
from fairbench.experiments.surroundings import interruptible, requeued_on_signal, slurm_settings
from fairbench.experiments.tuning import tune_process
from fairbench.experiments.wandb_logger import TrackerLogger
from fairbench.files import remove_partials, write_text
from fairbench.machine import cores, has_cuda
from fairbench.methods import INN, Untrained
from fairbench.records import Record

AGENT = "WANDB_SWEEP_ID"
"""Set for the trials that `wandb agent` starts."""

OF_TRAINING = ("versions", "device", "devices", "threads", "seconds")
"""What a record keeps when its weights are scored again."""

EXPECTED_WARNINGS = (
    "Checkpoint directory .* exists and is not empty",
    "`LightningModule.configure_optimizers` returned `None`",
    "The dirpath has changed",
    "The number of training batches",  # Losses are logged once an epoch, whatever its length.
    "Be aware that when using `ckpt_path`",  # `test` saves nothing, and so has no checkpoint callback.
    "The `srun` command is available",
    "LightningCLI's args parameter is intended",
    "`torch.jit.script` is deprecated",  # In concept-erasure.
    r".*isinstance\(treespec, LeafSpec\)",
)


def is_started_apart(trainer: Trainer) -> bool:
    """Whether other ranks start on their own, as on other nodes or under torchrun or srun."""
    environment = getattr(trainer.strategy, "cluster_environment", None)
    return trainer.num_nodes > 1 or bool(environment and environment.creates_processes_externally)


class Run:
    """A parsed command line. Its identity decides its folder, so no run can overwrite another."""

    def __init__(self, command: str, args: list[str]) -> None:
        logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
        logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
        for message in EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", message)
        tune_process()
        self.cli = RunCLI(command, args)
        self.method, self.data, self.options = self.cli.model, self.cli.datamodule, self.cli.config
        kind = type(self.method)
        self.name = self.options.name or vars(kind).get("name", kind.__name__.lower())
        if not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise FairbenchError(
                f"The name '{self.name}' is also a folder's: use letters, digits and _.+- only."
            )
        self.method.name = self.name
        limits = self.options.trainer
        if limits.max_epochs in (None, -1) and limits.max_steps == -1 and command == "fit":
            raise FairbenchError(
                "The learning rate's schedule needs the length of training: give trainer.max_epochs or "
                "trainer.max_steps. max_time alone is not enough."
            )
        self.config = self.cli.resolved()
        self.setting = setting_id(self.config, self.method, self.data.fingerprint)
        self.probe = Probe(self.options.score_test)
        self.data.resident = self.options.resident
        self.method.compiles = self.options.compile
        self.method.cuda_graphs = self.options.cuda_graphs

    def fit(self) -> Outcome:
        """Train, or resume, or find the run finished. Only rank 0 gets the record."""
        start = self.options.ckpt_path and self.checked(Path(self.options.ckpt_path))
        parent = Path(self.options.trainer.default_root_dir) / self.data.name / self.name
        folder = parent / f"seed{self.data.seed}-{self.setting}"
        if start and start.resolve() != (folder / records.CHECKPOINT).resolve():
            # Weights alone: its optimiser's state would override the learning rates and the schedule.
            self.method.load_state_dict(read_checkpoint(start)["state_dict"])
            self.method.is_new = False
            self.setting = records.digest([self.setting, file_hash(start)])
            folder = parent / f"seed{self.data.seed}-{self.setting}"
        checkpoint = folder / records.CHECKPOINT
        trainer = self.trainer(folder, [Saver(folder)], enable_checkpointing=True)

        def train() -> None:
            resume = checkpoint if checkpoint.exists() else None
            trainer.fit(self.method, datamodule=self.data, ckpt_path=resume)

        if not trainer.is_global_zero:
            with self.running(trainer):
                train()
            return Outcome()
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"), self.running(trainer):
            record, outdated = run_folder.whole_record(folder), None
            if record and record["evaluation"] < records.EVALUATION:
                record, outdated = None, record
            scored = record and ("test" in record or not self.options.score_test)
            # An agent waits for its trial's figures, and other nodes for rank 0, even if the run is finished.
            awaited = AGENT in os.environ or is_started_apart(trainer)
            if scored and not self.lacks_figures(folder) and not awaited:
                if not configs.is_whole(folder / records.CONFIG):
                    self.write_config(folder)
                return Outcome(folder, record, reused=True)
            remove_partials(folder)
            self.write_config(folder)
            if outdated:
                run_folder.set_aside(folder, outdated)
                self.probe.score_test |= "test" in outdated
                record = {key: outdated[key] for key in OF_TRAINING} if checkpoint.exists() else None
            train()
            if not checkpoint.exists():
                trainer.save_checkpoint(checkpoint)
            return self.write(folder, trainer, record)

    def test(self) -> Outcome:
        """Score a checkpoint. With other settings than its run's, the record goes under `tests`."""
        if not self.options.ckpt_path:
            raise FairbenchError("`fairbench test` needs --ckpt_path, such as RUN/last.ckpt.")
        checkpoint = self.checked(Path(self.options.ckpt_path))
        folder = checkpoint.parent
        record = run_folder.whole_record(folder) if checkpoint.name == records.CHECKPOINT else None
        same = record and (record["setting"], record["seed"]) == (self.setting, self.data.seed)
        if is_format_1(self.cli.stored) and not same:
            run_folder.require_rows_of_format_1(folder, self.data)
        trainer = self.trainer(folder, [], enable_checkpointing=False)
        with self.running(trainer):
            trainer.test(self.method, datamodule=self.data, ckpt_path=checkpoint, verbose=False)
            if not trainer.is_global_zero:
                return Outcome()
            if not same:
                folder /= (
                    f"tests/seed{self.data.seed}-{records.digest([self.setting, file_hash(checkpoint)])}"
                )
                self.write_config(folder)
            return self.write(folder, trainer, run_folder.whole_record(folder))

    @contextmanager
    def running(self, trainer: Trainer) -> Iterator[None]:
        """Sets the threads and starts the clock. At the end it closes wandb, since a worker runs again."""
        usable = min(cores(), torch.get_num_threads()) if self.method.backbone.images else 1
        self.began, failed = time.perf_counter(), True
        try:
            with (
                threads(self.options.threads or max(1, usable // trainer.num_devices)),
                interruptible(),
                requeued_on_signal(trainer.is_global_zero),
            ):
                yield
            failed = False
        except SIGTERMException as error:  # Lightning would exit with status 0.
            raise FairbenchError("Stopped by SIGTERM. The same command goes on from here.") from error
        finally:
            for logger in trainer.loggers:
                if isinstance(logger, TrackerLogger):
                    logger.tracker.finish(failed)

    def checked(self, checkpoint: Path) -> Path:
        """Refuse a checkpoint that is missing, unsafe, or of other networks than the config's."""
        stored = {name: tensor.shape for name, tensor in read_checkpoint(checkpoint)["state_dict"].items()}
        wanted = {name: tensor.shape for name, tensor in self.method.state_dict().items()}
        if differing := sorted(name for name in stored | wanted if stored.get(name) != wanted.get(name)):
            raise FairbenchError(
                f"{checkpoint} does not fit this config of {self.name}: '{differing[0]}' differs. "
                f"Use the {records.CONFIG} beside the checkpoint."
            )
        return checkpoint

    def trainer(self, folder: Path, callbacks: list[Any], **overrides: Any) -> Trainer:
        given = self.cli.config_init.trainer
        if given.accelerator == "auto":
            overrides["accelerator"] = "cuda" if has_cuda() else "cpu"
        if isinstance(self.method, Untrained):
            overrides.update(max_epochs=0, accelerator="cpu", devices=1, num_nodes=1, strategy="auto")
        settings = {**given, **overrides}
        if settings["accelerator"] in ("cuda", "gpu"):
            overrides["sync_batchnorm"] = True
        plugins = given.plugins or []
        plugins = [SafeCheckpointIO(), *(plugins if isinstance(plugins, list) else [plugins])]
        overrides |= slurm_settings(plugins, folder, settings["devices"], settings["num_nodes"])
        trainer = self.cli.build_trainer([self.probe, *callbacks], **overrides)
        if self.options.wandb or AGENT in os.environ:
            names = (self.options.group, self.data.name, self.name)
            trainer.loggers = [
                *trainer.loggers,
                TrackerLogger(Path(given.default_root_dir), *names, self.config),
            ]
        return trainer

    def lacks_figures(self, folder: Path) -> bool:
        wanted = self.options.figures and not isinstance(self.method, Untrained)
        return wanted and not (folder / records.FIGURES).is_dir()

    def write_config(self, folder: Path) -> None:
        write_text(folder / records.CONFIG, yaml.safe_dump(self.config, sort_keys=False))

    def write(self, folder: Path, trainer: Trainer, earlier: Record | None) -> Outcome:
        """Add to the folder what it lacks, the record last. Figures that it has recorded stay as they are."""
        results = self.probe.results
        record = self.describe(trainer) | {name: scored.metrics for name, scored in results.items()}
        record |= {key: value for key, value in (earlier or {}).items() if key not in results}
        if "test" in results and "test" not in (earlier or {}):
            run_folder.write_predictions(folder, self.data, results["test"])
        if self.lacks_figures(folder):
            save_figures(self.method.to(trainer.strategy.root_device).eval(), folder)
        if earlier is None or record.keys() - earlier.keys():
            records.write_record(folder, record | (earlier or {}))
        shows_nobody = isinstance(self.data, ColoredMNIST)
        for logger in trainer.loggers:
            log_figures(folder, logger, trainer.global_step, self.options.upload_images or shows_nobody)
            logger.finalize("success")
        return Outcome(folder, record)

    def describe(self, trainer: Trainer) -> Record:
        method, device = self.method, trainer.strategy.root_device
        codes = not isinstance(method, Untrained)
        packages = ("torch", "lightning", "torchvision", "scikit-learn", "numpy")
        return {
            "dataset": self.data.name,
            "method": self.name,
            "seed": self.data.seed,
            "setting": self.setting,
            "evaluation": records.EVALUATION,
            "model": {
                "backbone": method.backbone.name if codes else None,
                "latents": method.latents if codes else None,
                "sensitive_size": method.blocks["z_s"] if isinstance(method, INN) else None,
                "release": method.release if codes else None,
                "trains_on_y": method.trains_on_y,
                "needs_s": method.needs_s,
                "dial": method.dial,
                "weight": self.config["model"]["init_args"][method.dial] if method.dial else None,
                "caveat": method.caveat,
            },
            "data": self.data.provenance(),
            "versions": {"fairbench": __version__, "python": platform.python_version()}
            | {name: version(name) for name in packages},
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "devices": trainer.world_size,
            "threads": torch.get_num_threads(),
            "seconds": round(time.perf_counter() - self.began, 1),
            "history": method.history,
        }
