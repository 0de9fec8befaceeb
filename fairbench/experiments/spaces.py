"""What a search varies for one method on one dataset."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from fairbench.catalog import entries
from fairbench.catalog.cards import Range, Setting, Space
from fairbench.catalog.configs import key_of
from fairbench.catalog.own_methods import space_in
from fairbench.catalog.recipes import Recipe

REACH = 100
"""Where no space is declared, the fairness weight goes from its usual value over this to that times this."""


def usual_value(recipe: Recipe, name: str) -> float:
    from fairbench.execution.identity import defaults_of

    settings = defaults_of(entries.import_class(recipe.method.class_path, "Method"))
    return (settings | recipe.config()["model"].get("init_args", {})).get(name) or 1


def declared(recipe: Recipe) -> Space:
    """By the uppermost preset that has a space, or else a grid. An ablation has its method's."""
    presets = recipe.presets[::-1]
    spaces = [preset.space for preset in presets if preset.space is not None]
    if recipe.method.follows and recipe.method.fixed and not spaces:
        return declared(replace(recipe, method=entries.method(recipe.method.follows)))
    is_ours = entries.is_ours(recipe.method.class_path)
    return next(iter(spaces or [preset.search for preset in presets if preset.search and not is_ours]), {})


def shared(recipe: Recipe, key: str) -> dict[str, Range | Sequence[Setting]]:
    """Of its kind of input, and then of its dataset."""
    given = recipe.shared.get(key, {}) | recipe.dataset.config.get(recipe.setup, {}).get(key, {})
    return dict(space_in(Path(recipe.dataset.input), given))


def space_of(recipe: Recipe, pinned: Collection[str] = (), wide: bool = False) -> Space:
    """With the fairness weight first. Every method also gets the space that its kind of input gives to all.

    Args:
        pinned: Dotted keys of `fit` that are set from outside, and so not searched.
        wide: Whether to add the networks and their training.
    """
    method, space = recipe.method, dict(declared(recipe))
    owner = entries.method(method.follows) if method.follows and method.fixed else method
    if method.dial and method.dial not in space | dict(method.space):
        usual = usual_value(recipe, method.dial)
        space[method.dial] = Range(usual / REACH, usual * REACH)
    if method.trains and (not method.is_control or method.fixed):  # An ablation gets its method's chance.
        space = shared(recipe, "space") | space
    if wide and method.trains:
        own = shared(recipe, "wide_autoencoders") if "Autoencoder" in method.bases else {}
        space = shared(recipe, "wide") | own | space
        space |= {} if method.trains_on_y else shared(recipe, "wide_without_y")
        space |= next(
            (one.wide for one in (recipe.preset, replace(recipe, method=owner).preset) if one and one.wide),
            {},
        )
    fixed = {*pinned, *(f"model.{name}" for name in (*method.fixed, *owner.ignores))}
    fixed |= {f"{section}.{name}" for section, values in method.changes.items() for name in values}
    space = {
        name: values for name, values in (space | dict(method.space)).items() if key_of(name) not in fixed
    }
    return dict(sorted(space.items(), key=lambda item: item[0] != method.dial))
