"""The LightningCLI that turns configs and overrides into a method, a data module and a trainer."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ActionYesNo
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from fairbench import data, methods
from fairbench.catalog import configs, entries, recipes
from fairbench.catalog.configs import Config
from fairbench.data.base import FairDataModule
from fairbench.data.description import Description
from fairbench.errors import FairbenchError, require_known
from fairbench.execution.checkpoints import read_checkpoint
from fairbench.execution.identity import TRAINER_DEFAULTS
from fairbench.methods import Method

TRAINER = {
    "max_epochs": TRAINER_DEFAULTS["max_epochs"],
    "devices": 1,
    "logger": False,
    "default_root_dir": "runs",
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}

SPEED_OPTIONS = {
    "resident": (True, "Hold the training rows on the GPU, if they fit."),
    "cuda_graphs": (True, "On one GPU, replay the forward and backward passes as a CUDA graph."),
    "compile": (False, "Compile the losses with torch.compile."),
}

NOT_SAVED = ("ckpt_path", "score_test", "brief", "wandb", "upload_images", "group", "sweep", *SPEED_OPTIONS)
"""Options of one call, which a later call on the run's config must not inherit."""


class RunCLI(LightningCLI):
    """Parses and instantiates, and leaves the trainer until the run's folder is known.

    Settings come from the config and the flags alone. Those stored in a checkpoint are never read, since
    they would override flags and could name any module to import.
    """

    model: Method
    datamodule: FairDataModule

    def __init__(self, command: str, args: list[str]) -> None:
        self.command = command
        self.stored: dict[str, Any] | None = None
        """In `test`, what the checkpoint remembers of rows that were drawn for it."""
        entries.allow_local_imports()
        # Imported classes can be named without their package.
        for name in data.module_names():
            getattr(data, name)
        for name in entries.method_classes():
            getattr(methods, name)
        super().__init__(
            Method,
            FairDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            trainer_defaults=TRAINER,
            seed_everything_default=0,
            parser_kwargs={"prog": f"fairbench {command}", "exit_on_error": False, "allow_abbrev": False},
            args=with_found_configs(args),
            run=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--ckpt_path", type=str | None, help="The checkpoint to test, or whose weights `fit` starts from."
        )
        add("--name", type=str | None, help="The row's name in tables, if it is not the method's.")
        add(
            "--score_test",
            type=bool,
            default=True,
            help="Whether `fit` records test metrics. It prints none.",
        )
        add("--brief", type=bool, default=False, help="Whether to leave out the attackers and transfer.")
        add("--figures", type=bool, default=False, help="Whether to draw the paper's figures.")
        add("--wandb", action=ActionYesNo, nargs="?", default=False, help="Log to wandb, as under its agent.")
        add(
            "--upload_images",
            type=bool,
            default=False,
            help="Whether wandb also gets the figures that show the data's own photographs.",
        )
        add("--group", type=str, default="fit", help="The first part of the run's group in wandb.")
        add("--sweep", type=str | None, help="The ID of a wandb sweep for the run to join.")
        add("--threads", type=int | None, help="CPU threads. By default 1 for tables, and all for images.")
        for name, (default, text) in SPEED_OPTIONS.items():
            add(f"--{name}", action=ActionYesNo, nargs="?", default=default, help=text)
        parser.link_arguments("seed_everything", "data.init_args.seed", compute_fn=whole_seed)
        parser.link_arguments(
            "data", "model.init_args.data", compute_fn=self.describe, apply_on="instantiate"
        )

    def describe(self, data: FairDataModule) -> Description:
        """`test` reads and splits the data as the checkpoint's run did. That may set the networks' sizes."""
        if self.command == "test" and self.config.ckpt_path and data.draws_test_rows:
            self.stored = read_checkpoint(Path(self.config.ckpt_path)).get(type(data).__qualname__)
            if self.stored:
                data.load_state_dict(self.stored)
        return data.description

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            self.config = parser.parse_args(args)
        except argparse.ArgumentError as error:
            raise FairbenchError(shorten(str(error))) from error

    def instantiate_classes(self) -> None:
        try:
            self.config_init = self.parser.instantiate(self.config)
        except ValueError as error:
            if isinstance(error.__cause__, FairbenchError):
                raise error.__cause__ from None
            raise FairbenchError(shorten(str(error))) from error
        self.model, self.datamodule = self.config_init["model"], self.config_init["data"]

    def build_trainer(self, callbacks: list[Any], **overrides: Any) -> Trainer:
        try:
            return self._instantiate_trainer({**self.config_init["trainer"], **overrides}, callbacks)
        except (ValueError, MisconfigurationException) as error:
            raise FairbenchError(f"trainer: {shorten(str(error))}") from error

    def resolved(self) -> Config:
        """Every setting, defaults included, as a config that `fit` and `test` both accept."""
        config = yaml.safe_load(self.parser.dump(self.config, skip_unset=False, skip_validation=True))
        return {key: value for key, value in config.items() if key not in NOT_SAVED}


def whole_seed(seed: bool | int) -> int:
    if isinstance(seed, bool) or not 0 <= seed < 2**32:
        raise FairbenchError(f"seed_everything must be a whole number from 0 to 2**32 - 1, not {seed}.")
    return seed


def expanded(name: str) -> str:
    """A config's file or, if it builds on layers, its settings as JSON, which the parser also takes."""
    config = recipes.stated(name)
    if config is None or not config.keys().isdisjoint(recipes.NAMING):
        return json.dumps(recipes.load(name))
    return name if name.startswith("{") else str(configs.find(name))


def with_found_configs(args: list[str]) -> list[str]:
    """Let `--config configs/...` name a shipped config from any working folder."""
    words = [word for arg in args for word in (arg.split("=", 1) if arg.startswith("--config=") else [arg])]
    return [
        expanded(word) if before in ("--config", "-c") else word
        for before, word in zip(["", *words], words, strict=False)
    ]


def shorten(message: str) -> str:
    """The cause in jsonargparse's account of an error, without its list of every type that it tried."""
    if unknown := re.search(
        r'key "(model|data)".*Expected a dot import path string: (\S+)', message, re.DOTALL
    ):
        if unknown[1] == "model":
            named = {card.class_path.rpartition(".")[2] for card in entries.methods().values()}
            require_known(unknown[2], sorted(named), "method")
        require_known(unknown[2], sorted(data.module_names()), "dataset")
    noise = re.compile(
        r"Does not validate|Subtypes:|Errors:|Given value|Expected a (path|<class 'NoneType'>)"
    )
    lines = [line.strip(" -") for line in message.splitlines() if not noise.search(line)]
    text = " ".join(dict.fromkeys(filter(None, lines)))
    return re.sub(
        r'Parser key "(.+?)"', r"\1", re.sub(r"Problem with given class_path |Call to .* failed: ", "", text)
    )
