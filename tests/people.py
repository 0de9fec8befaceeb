"""A small table of the kind that users bring."""

import numpy as np
import pandas as pd

from fairbench.data.reading.task import Request
from fairbench.data.reading.task_reader import read_task


def people(rows=400):
    generator = np.random.default_rng(0)
    sex, skill = generator.integers(2, size=rows), generator.normal(size=rows)
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "age": generator.integers(18, 80, rows),
            "score": (50 + 10 * skill).round(2),
            "height": (165 + 12 * sex + generator.normal(0, 6, rows)).round(1),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(900, size=rows), "D"),
            "city": generator.choice(["Zürich", "São Paulo", "New York"], rows),
            "sex": np.array(["Female", "Male"])[sex],
            "hired": np.where(skill + sex / 2 + generator.normal(0, 0.4, rows) > 0.3, "yes", "no"),
        }
    )


def task_from(frame, folder, target="hired", sensitive=("sex",), **options):
    frame.to_csv(folder / "people.csv", index=False)
    return read_task(Request(str(folder / "people.csv"), target, list(sensitive), **options))
