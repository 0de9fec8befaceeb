"""Carries out many searches side by side, and then scores their choices on the test rows."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairbench.execution.batch import Ended, Runner
from fairbench.experiments.search import Search
from fairbench.results.fronts import CHOICE, DIFFERENCES, FRONTS, scored_fronts, still_paired
from fairbench.results.ledger import Key, Ledger
from fairbench.results.store import read_csv, write_csv


@dataclass
class Searching:
    searches: Sequence[Search]
    ledger: Ledger
    runner: Runner
    root: Path
    """Of the run folders."""
    say: Callable[[str], None]
    ended: list[Ended] = field(default_factory=list)

    def run(self, keys: Iterable[Key], split: str) -> None:
        searches = {search.pair: search for search in self.searches}
        jobs, known = [], {}
        for key in keys:
            search = searches[key[:2]]
            # With nothing to choose from, a second pass for the test rows would only cost time.
            own = split if search.space else "test"
            job = search.job(search.settings[key.number], key.seed, key.length)
            jobs.append(replace(job, split=own))
            known[job.place] = key, own
        try:
            with closing(self.runner.each(jobs, self.ledger.folder, self.root)) as runs:
                for run in self.runner.watch(runs, len(jobs)):
                    self.ledger.add(*known[run.place], run.row)
                    self.ended.append(run)
        finally:
            self.ledger.save()

    def choose(self) -> None:
        """On validation rows. All searches' next runs go together, which keeps the workers busy."""
        plans = [search.rounds(self.ledger) for search in self.searches]

        def next_runs(plan: Iterable[list[Key]]) -> list[Key]:
            lacking = ([key for key in keys if self.ledger.lacks(key, "val")] for keys in plan)
            return next(filter(None, lacking), [])

        while keys := [key for plan in plans for key in next_runs(plan)]:
            self.say(f"The search, on validation rows: {len(keys)} more run(s).")
            self.run(keys, "val")

    def score(self) -> None:
        """Write the fronts, beside those of the folder's other searches."""
        if keys := [
            key for search in self.searches for key in search.chosen() if self.ledger.lacks(key, "test")
        ]:
            self.say("The chosen trials, on the test rows:")
            self.run(keys, "test")
        folder, pairs = self.ledger.folder, {search.pair for search in self.searches}
        earlier = read_csv(folder / FRONTS)[CHOICE].to_dict("records") if (folder / FRONTS).exists() else []
        points = [point for point in earlier if (point["dataset"], point["method"]) not in pairs]
        points += [point for search in self.searches for point in search.points()]
        fronts, differences = scored_fronts(points, self.ledger.frame(), folder)
        if (folder / DIFFERENCES).exists():
            differences = still_paired(differences, read_csv(folder / DIFFERENCES))
        write_csv(differences, folder / DIFFERENCES)
        write_csv(fronts.sort_values(["dataset", "method", "gap", "limit"]), folder / FRONTS)
