"""The step of `compare --certify` between the search and the methods' rows."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from fairbench.experiments.searching import Searching
from fairbench.results.certification import Candidate, in_order, passed
from fairbench.results.fronts import trial_means
from fairbench.results.ledger import Key


def certify(searching: Searching, limit: float) -> tuple[dict[str, Any], Key | None]:
    """The account's `certificate`, and the run that it picks. Each candidate is one trial's first seed."""
    ledger, trials = searching.ledger, []
    for search in searching.searches:
        keys = search.keys(dict.fromkeys(sorted(search.means.index), 1))
        trials.append(trial_means(ledger.frame(keys)).assign(key=keys))
    frame = pd.concat(trials, ignore_index=True)
    chain = frame.loc[in_order(frame)].to_dict("records")
    keys_in_order = [trial["key"] for trial in chain]
    if waiting := [key for key in keys_in_order if ledger.lacks(key, "test")]:
        searching.say("The candidates, on the rows that were set aside for the certificate:")
        searching.run(waiting, "test")
    bounds = [ledger.rows[key].get("certified_dp") for key in keys_in_order]
    count = passed(bounds, limit)
    candidates = [
        Candidate(
            key.method,
            ledger.rows[key]["trial"],
            trial["acc"],
            trial["expected_dp"],
            bound if place <= count else None,
        )
        for place, (key, trial, bound) in enumerate(zip(keys_in_order, chain, bounds, strict=True))
    ]
    account = {"limit": limit, "passed": count, "candidates": list(map(asdict, candidates))}
    return account, keys_in_order[count - 1] if count else None
