"""Which runs compare the methods on a user's own data, or audit representations made elsewhere."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from fairbench.catalog import configs, entries
from fairbench.catalog.cards import MethodCard, Settings
from fairbench.catalog.configs import Config
from fairbench.catalog.datasets import dataset
from fairbench.catalog.recipes import QUICK, Recipe
from fairbench.data.reading.task import Request
from fairbench.execution.jobs import Job, Place, as_flags
from fairbench.experiments.tables import ALL
from fairbench.results.account import AUDIT, AUDITED, COMPARE

EPOCHS, FEWEST_EPOCHS = 20, 4
FEWEST_STEPS = 500
USUAL_ROWS = 384_000
"""That a run trains on, counting each pass."""
TRAINING_SHARE = 0.64
ROWS_A_BIN = 750


def training_length(rows: float) -> tuple[int, int]:
    """The batch size and the steps for a table: about 20 epochs if it is small, and at least 4 if not.

    Larger batches cost less a row. They grow only while they leave enough steps.
    """
    seen = min(EPOCHS * rows, max(USUAL_ROWS, FEWEST_EPOCHS * rows))
    batch_size = 1024 if seen > 2 * USUAL_ROWS else 512 if seen >= 512 * FEWEST_STEPS else 256
    return batch_size, max(FEWEST_STEPS, int(seen / batch_size))


def for_rows(settings: Config, rows: float) -> Config:
    """With fewer bins for a small table, which would overfit them."""
    return settings | ({"bins": min(settings["bins"], int(rows // ROWS_A_BIN))} if "bins" in settings else {})


def starting_point(method: MethodCard, images: bool = False, profile: str = QUICK) -> Recipe:
    """On a user's data, a method starts from its settings for one of our datasets."""
    like = configs.read(configs.CONFIGS / "compare.yaml")["images" if images else "tables"]
    return Recipe(dataset(like), method, profile)


@dataclass(frozen=True)
class Aim:
    profile: str = QUICK
    seeds: int = 1
    goal: str = "eod"
    """The metric to lower."""
    tolerance: float = 0.02
    """The most accuracy to give for it."""


@dataclass(frozen=True)
class Comparison:
    request: Request
    images: bool
    size: int
    """The number of rows."""
    aim: Aim
    flags: Sequence[str] = ()
    """Further arguments for the `fit` of each run."""

    def weights(self, method: MethodCard) -> Sequence[float] | None:
        """The fairness weights to try. None for a method that is not usually compared on such data."""
        preset = starting_point(method, self.images).preset
        return preset.compare if preset else None

    def methods(self, wanted: Sequence[str] | None) -> list[MethodCard]:
        """Every cost in accuracy is measured from the reference, so that always runs."""
        usual = [card for card in entries.methods().values() if self.weights(card) is not None]
        names = [*(wanted or [ALL]), entries.reference()]
        cards = [card for name in names for card in (usual if name == ALL else [entries.method(name)])]
        return list({card.name: card for card in cards}.values())

    def job(self, place: Place, recipe: Recipe, setting: Settings) -> Job:
        """The recipe's networks, on these data and for a number of steps that suits their size."""
        config, rows = recipe.config(), TRAINING_SHARE * self.size
        data = {
            key: value
            for key, value in config["data"]["init_args"].items()
            if key in ("batch_size", "image_size")
        }
        batch_size, steps = training_length(rows)
        if self.images:
            batch_size, most = data["batch_size"], config.get("trainer", {}).get("max_steps", 1)
            steps = min(most, max(FEWEST_STEPS // 2, int(EPOCHS * rows / batch_size)))
        request = replace(self.request, path=str(Path(self.request.path).absolute()))
        settings = for_rows(config["model"].get("init_args", {}) | dict(setting), rows)
        sections = {
            "data": {
                "class_path": f"fairbench.data.{'ImageTable' if self.images else 'Table'}",
                "init_args": data | {"table": asdict(request), "batch_size": batch_size},
            },
            "model": config["model"] | {"init_args": settings},
            "trainer.max_epochs": -1,
            "trainer.max_steps": steps,
            "seed_everything": place.seed,
            "name": place.method,
        }
        return Job(place, (*as_flags(sections), *self.flags), recipe.is_large)

    def jobs(
        self, method: MethodCard, setting: Settings, trial: str | None = None, table: str = COMPARE
    ) -> list[Job]:
        aim = self.aim
        if aim.goal != "eod":
            setting = {**setting, **method.for_parity}
        recipe = starting_point(method, self.images, aim.profile)
        return [
            self.job(Place(table, self.request.name, method.name, aim.profile, seed, trial), recipe, setting)
            for seed in range(aim.seeds)
        ]

    def search(self, methods: Sequence[MethodCard]) -> list[Job]:
        return [
            job
            for method in methods
            for weight in self.weights(method) or ()
            for setting in [{str(method.dial): weight}]
            for job in self.jobs(method, setting, json.dumps(setting))
        ]

    def audit(self) -> list[Job]:
        """The probe on the file's own numbers, beside the commonest class."""
        audited = replace(entries.method("fairbench.methods.Naive"), name=AUDITED)
        cards = (audited, entries.method("fairbench.methods.Majority"))
        return [job for card in cards for job in self.jobs(card, {}, table=AUDIT)]
