"""Which runs compare the methods on a user's own data, or audit representations made elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from fairbench.catalog import entries
from fairbench.catalog.cards import MethodCard, Settings
from fairbench.catalog.datasets import Dataset
from fairbench.catalog.recipes import QUICK, Recipe
from fairbench.execution.jobs import Job
from fairbench.experiments.lineup import ALL, lineup
from fairbench.experiments.search import Search
from fairbench.results.account import AUDIT, AUDITED, COMPARE, Account
from fairbench.results.ledger import Key
from fairbench.results.selection import rule_of

CERTIFYING_TRIALS = 11


@dataclass(frozen=True)
class Aim:
    profile: str = QUICK
    seeds: int = 1
    goal: str = "eod"
    """The metric to lower."""
    tolerance: float = 0.02
    """The most accuracy to give for it."""
    trials: int = 2
    certify: float | None = None
    """The bound on DP that the pick must be certified within."""
    command: str = ""
    """As the user gave it."""


@dataclass(frozen=True)
class Comparison:
    data: Dataset
    account: Account
    aim: Aim
    flags: Sequence[str] = ()
    """Further arguments for the `fit` of each run."""

    def winners(self, trials: pd.DataFrame) -> Iterable[int]:
        """The trial that the rule chooses, or else the most accurate."""
        winner = rule_of(self.account, trials).winner(trials)
        return [trials["acc"].fillna(0).idxmax() if winner is None else winner]

    def search(self, method: MethodCard, table: str = COMPARE) -> Search:
        aim = self.aim
        pinned = {} if aim.goal == "eod" else method.for_parity
        recipe = Recipe(self.data, method, aim.profile)
        return Search(table, recipe, aim.trials, aim.seeds, self.flags, [aim.goal], pinned, self.winners)

    def searches(self, wanted: Sequence[str] | None) -> list[Search]:
        """Every cost in accuracy is measured from the reference, so that always runs."""
        names = [*(wanted or [ALL]), entries.reference()]
        if self.aim.certify and not wanted:
            names[:1] = (name for name, card in entries.methods().items() if card.under_certify)
        return list(map(self.search, lineup(COMPARE, self.data, self.aim.profile, names)))

    def finals(self, search: Search, certified: Key | None = None) -> list[Job]:
        """The method's row."""
        setting: Settings = {}
        if certified and certified[:2] == search.pair:
            setting = search.settings[certified.number]
        elif search.settings:
            (winner,) = self.winners(search.means)
            setting = search.settings[winner]
        jobs = (search.job(setting, seed) for seed in range(self.aim.seeds))
        return [replace(job, place=replace(job.place, trial=None)) for job in jobs]

    def audit(self) -> list[Job]:
        """The probe on the file's own numbers, beside the commonest class."""
        audited = replace(entries.method("fairbench.methods.Naive"), name=AUDITED)
        cards = (audited, entries.method("fairbench.methods.Majority"))
        return [job for card in cards for job in self.finals(self.search(card, AUDIT))]
