"""One run: `fit` or `test` it, and write its folder."""

import logging
import os
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock
from lightning import Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from fairbench.data.own import is_format_1
from fairbench.errors import FairbenchError
from fairbench.evaluation.probe import Probe
from fairbench.execution import format1, run_folder
from fairbench.execution.checkpoints import is_intact, read_checkpoint
from fairbench.execution.figures import Drawer, log_figures, save_figures
from fairbench.execution.identity import Identity
from fairbench.execution.jobs import Outcome
from fairbench.execution.parsing import RunCLI
from fairbench.execution.process import tune_process
from fairbench.execution.saving import SafeCheckpointIO, Saver
from fairbench.execution.sharing import SharesCores
from fairbench.execution.surroundings import interruptible, requeued_on_signal, slurm_settings
from fairbench.execution.twins import adopt_twin
from fairbench.execution.wandb_logger import TrackerLogger
from fairbench.files import digest, file_hash, remove_partials, write_text
from fairbench.machine import cores, has_bfloat16, has_cuda, threads
from fairbench.methods.untrained import Untrained
from fairbench.results import records
from fairbench.results.records import ModelFacts, Record
from fairbench.training.module import NO_LENGTH

AGENT = "WANDB_SWEEP_ID"
"""Set for the trials that `wandb agent` starts."""

OF_TRAINING = ("versions", "device", "devices", "threads", "precision", "seconds")
"""What a record keeps when its weights are scored again."""

EXPECTED_WARNINGS = (
    "Checkpoint directory .* exists and is not empty",
    "`LightningModule.configure_optimizers` returned `None`",
    "The dirpath has changed",
    "The number of training batches",  # Losses are logged once an epoch, whatever its length.
    "Be aware that when using `ckpt_path`",  # `test` saves nothing, and so has no checkpoint callback.
    "The '.*_dataloader' does not have many workers",  # A batch is one index operation.
    "The `srun` command is available",
    "LightningCLI's args parameter is intended",
    r".*isinstance\(treespec, LeafSpec\)",
)


def is_started_apart(trainer: Trainer) -> bool:
    """Whether other ranks start on their own, as on other nodes or under torchrun or srun."""
    environment = getattr(trainer.strategy, "cluster_environment", None)
    return trainer.num_nodes > 1 or bool(environment and environment.creates_processes_externally)


class Run:
    """A parsed command line. Its identity decides its folder, so no run can overwrite another.

    Args:
        draw: Makes the figures that `--figures` asks for.
    """

    def __init__(self, command: str, args: list[str], draw: Drawer | None = None) -> None:
        logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
        logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
        for message in EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", message)
        tune_process()
        # jsonargparse leaves its parser in a context variable, where it would keep this run's data alive.
        self.cli = copy_context().run(RunCLI, command, args)
        self.method, self.data, self.options = self.cli.model, self.cli.datamodule, self.cli.config
        self.draw = draw
        self.name = self.options.name or self.method.name
        if not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise FairbenchError(
                f"The name '{self.name}' is also a folder's: use letters, digits and _.+- only."
            )
        self.method.name = self.name
        limits = self.options.trainer
        if limits.max_epochs in (None, -1) and limits.max_steps == -1 and command == "fit":
            raise FairbenchError(NO_LENGTH)
        self.options.brief &= command == "fit"
        self.options.score_test &= not self.options.brief
        self.config = self.cli.resolved()
        self.identity = Identity(type(self.method), type(self.data), self.data.fingerprint)
        self.setting = self.identity.hash(self.config)
        self.probe = Probe(self.options.score_test, self.options.brief)
        self.data.resident = self.options.resident
        self.method.finishes_checkpoints = False  # Its last is its only one.
        self.method.compiles = self.options.compile
        self.method.cuda_graphs = self.options.cuda_graphs

    def folder(self) -> Path:
        """Where a run of format 1 has these settings, all seeds share its hash, and so stay one setting."""
        parent = Path(self.options.trainer.default_root_dir) / self.data.name / self.name
        old = format1.matching_hash(self.identity, self.config, format1.runs_in(parent))
        self.setting = old or self.identity.hash(self.config)
        return parent / f"seed{self.data.seed}-{self.setting}"

    def fit(self) -> Outcome:
        """Train, or resume, or find the run finished. Only rank 0 gets the record."""
        start = self.options.ckpt_path and self.checked(Path(self.options.ckpt_path))
        folder = self.folder()
        if start and start.resolve() != (folder / records.CHECKPOINT).resolve():
            # Weights alone: its optimiser's state would override the learning rates and the schedule.
            self.method.load_state_dict(read_checkpoint(start)["state_dict"])
            self.identity = replace(self.identity, start=file_hash(start))
            folder = self.folder()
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
            record = run_folder.whole_record(folder)
            is_current = record is not None and record.evaluation >= records.EVALUATION
            is_full = record and (self.options.brief or not record.brief)
            scored = record and is_current and is_full and (record.test or not self.options.score_test)
            # An agent waits for its trial's metrics, and other nodes for rank 0, even if the run is finished.
            awaited = AGENT in os.environ or is_started_apart(trainer)
            if not records.has_whole_config(folder):
                self.write_config(folder)
            if scored and not self.lacks_figures(folder) and not awaited:
                return Outcome(folder, record, reused=True)
            remove_partials(folder)
            if record and not is_current:
                run_folder.set_aside(folder, record)
                self.probe.score_test |= record.test is not None
                self.probe.brief &= bool(record.brief)
                record = record if checkpoint.exists() else None
            if not (record or checkpoint.exists()) and trainer.world_size == 1:
                record, is_current = adopt_twin(folder, self.identity, self.config), False
            train()
            if not checkpoint.exists():
                trainer.save_checkpoint(checkpoint)
            return self.write(folder, trainer, record, keep_metrics=is_current)

    def test(self) -> Outcome:
        """Score a checkpoint. With other settings than its run's, the record goes under `tests`."""
        if not self.options.ckpt_path:
            raise FairbenchError("`fairbench test` needs --ckpt_path, such as RUN/last.ckpt.")
        checkpoint = self.checked(Path(self.options.ckpt_path))
        folder = checkpoint.parent
        record = run_folder.whole_record(folder) if checkpoint.name == records.CHECKPOINT else None
        if record:
            runs = [(folder, record.setting), *format1.runs_in(folder.parent)]
            self.setting = format1.matching_hash(self.identity, self.config, runs) or self.setting
        same = record and (record.setting, record.seed) == (self.setting, self.data.seed)
        if is_format_1(self.cli.stored) and not same:
            run_folder.require_rows_of_format_1(folder, self.data)
        trainer = self.trainer(folder, [], enable_checkpointing=False)
        with self.running(trainer):
            trainer.test(self.method, datamodule=self.data, ckpt_path=checkpoint, verbose=False)
            if not trainer.is_global_zero:
                return Outcome()
            if not same:
                folder /= f"tests/seed{self.data.seed}-{digest([self.setting, file_hash(checkpoint)])}"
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
        weights = self.method.upgraded(read_checkpoint(checkpoint)["state_dict"])
        stored = {name: tensor.shape for name, tensor in weights.items()}
        wanted = {name: tensor.shape for name, tensor in self.method.state_dict().items()}
        wanted |= {
            name: stored[name] for name in stored.keys() & wanted if wanted[name] == (0,)
        }  # Not yet fitted.
        if differing := sorted(name for name in stored | wanted if stored.get(name) != wanted.get(name)):
            raise FairbenchError(
                f"{checkpoint} does not fit this config of {self.name}: '{differing[0]}' differs. "
                f"Use the {records.CONFIG} beside the checkpoint."
            )
        return checkpoint

    def trainer(self, folder: Path, callbacks: list[Any], **overrides: Any) -> Trainer:
        given = self.cli.config_init.trainer
        overrides.update(limit_val_batches=0, limit_test_batches=1)  # The probe reads whole splits itself.
        if given.accelerator == "auto":
            overrides["accelerator"] = "cuda" if has_cuda() else "cpu"
        if isinstance(self.method, Untrained):
            overrides.update(max_epochs=0, accelerator="cpu", devices=1, num_nodes=1, strategy="auto")
        settings = {**given, **overrides}
        on_gpu = settings["accelerator"] in ("cuda", "gpu")
        if on_gpu:
            overrides["sync_batchnorm"] = True
        is_open = given.precision is None and (on_gpu or settings["accelerator"] == "cpu")
        if is_open and self.method.prefers_bfloat16(on_gpu) and has_bfloat16(on_gpu):
            overrides["precision"] = "bf16-mixed"
        if settings["accelerator"] == "cpu" and settings["devices"] == 1 and not self.options.threads:
            callbacks = [*callbacks, SharesCores()]
        plugins = given.plugins or []
        plugins = [SafeCheckpointIO(), *(plugins if isinstance(plugins, list) else [plugins])]
        overrides |= slurm_settings(plugins, folder, settings["devices"], settings["num_nodes"])
        trainer = self.cli.build_trainer([self.probe, *callbacks], **overrides)
        if self.options.wandb or AGENT in os.environ:
            names = (self.options.group, self.data.name, self.name)
            trainer.loggers = [
                *trainer.loggers,
                TrackerLogger(Path(given.default_root_dir), *names, self.config, self.options.sweep),
            ]
        return trainer

    def lacks_figures(self, folder: Path) -> bool:
        wanted = self.draw and self.options.figures and not isinstance(self.method, Untrained)
        return bool(wanted) and not (folder / records.FIGURES).is_dir()

    def write_config(self, folder: Path) -> None:
        write_text(folder / records.CONFIG, yaml.safe_dump(self.config, sort_keys=False))

    def write(
        self, folder: Path, trainer: Trainer, earlier: Record | None, keep_metrics: bool = True
    ) -> Outcome:
        """Add to the folder what it lacks, the record last. Returns the metrics of this call.

        Args:
            earlier: The folder's record. Its account of the training stays.
            keep_metrics: Whether the metrics that it has recorded stay too.
        """
        record = self.describe(trainer)
        if earlier:
            record = replace(record, **{key: getattr(earlier, key) for key in OF_TRAINING})
        kept = earlier if keep_metrics and earlier and not earlier.brief else None
        if kept is None or (record.test and not kept.test) or not is_intact(folder / records.CLASSIFIER):
            run_folder.write_classifier(folder, self.data, self.probe.results["val"])
        if record.test and not (kept and kept.test):
            run_folder.write_predictions(folder, self.data, self.probe.results["test"])
        if self.draw and self.lacks_figures(folder):
            save_figures(self.draw(self.method.to(trainer.strategy.root_device).eval(), self.data), folder)
        if kept is None:
            records.write_record(folder, record)
        elif record.test and not kept.test:
            records.write_record(folder, replace(kept, test=record.test))
        may_upload = self.options.upload_images or not self.data.card.shows_people
        for logger in trainer.loggers:
            log_figures(folder, logger, trainer.global_step, may_upload)
            logger.finalize("success")
        return Outcome(folder, record)

    def describe(self, trainer: Trainer) -> Record:
        method, device, results = self.method, trainer.strategy.root_device, self.probe.results
        encodes = method.encodes
        return Record(
            dataset=self.data.name,
            method=self.name,
            seed=self.data.seed,
            setting=self.setting,
            evaluation=records.EVALUATION,
            brief=self.probe.brief or None,
            model=ModelFacts(
                backbone=method.backbone.title if encodes else None,
                latents=method.latents if encodes else None,
                sensitive_size=getattr(method, "blocks", {}).get("z_s"),
                release=method.release if encodes else None,
                trains_on_y=method.trains_on_y,
                needs_s=method.needs_s,
                dial=method.dial,
                weight=self.config["model"]["init_args"][method.dial] if method.dial else None,
                caveat=method.caveat,
            ),
            data=self.data.provenance(),
            versions=records.versions(),
            device=torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            devices=trainer.world_size,
            threads=torch.get_num_threads(),
            precision=trainer.precision,
            seconds=round(time.perf_counter() - self.began, 1),
            history=method.history,
            val=results["val"].metrics,
            test=results["test"].metrics if "test" in results else None,
        )
