"""Every pair of a dataset and a method that a table runs."""

from fairbench.catalog.datasets import datasets_of
from fairbench.catalog.papers import TABLES
from fairbench.catalog.recipes import PROFILES
from fairbench.experiments.tables import usual_rows

RECIPES = {
    row.recipe.path: row.recipe
    for table in TABLES
    for dataset in datasets_of(table)
    for profile in reversed(PROFILES)
    for row in usual_rows(table, dataset, profile, 1)
}


def paths_of(setup):
    return [path for path, recipe in RECIPES.items() if recipe.setup == setup]
