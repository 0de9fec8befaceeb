"""The layers of a config."""

from dataclasses import replace

import pytest
import yaml

from fairbench.catalog import configs, entries, recipes
from fairbench.catalog.cells import chosen_settings
from fairbench.errors import FairbenchError
from fairbench.execution.identity import TRAINER_DEFAULTS, defaults_of
from fairbench.execution.parsing import RunCLI
from tests.shipped import RECIPES


def test_there_are_at_most_100_files():
    assert sum(path.is_file() for path in configs.CONFIGS.rglob("*")) <= 100


def test_no_layer_only_repeats_what_lies_below_it():
    """A value is needed if it changes the settings of some pair that it applies to."""
    changes = {}
    for recipe in RECIPES.values():
        below = {
            "model": defaults_of(entries.import_class(recipe.method.class_path, "Method")),
            "data": defaults_of(entries.import_class(recipe.dataset.card.class_path, "FairDataModule")),
            "trainer": TRAINER_DEFAULTS,
        }
        for layer in replace(recipe, on_cell=False).layers():
            for section in recipes.SECTIONS:
                for key, value in layer.get(section, {}).items():
                    place = (recipe.dataset.input, section, key, repr(layer))
                    is_new = below[section].get(key) != value
                    changes[place] = changes.get(place, False) or is_new
                below[section] = below[section] | layer.get(section, {})
    assert [place[:3] for place, is_needed in changes.items() if not is_needed] == []


def test_the_cards_that_are_read_from_source_are_those_of_the_classes():
    for card in entries.methods().values():
        kind = entries.import_class(card.class_path, "Method")
        assert card.presets in [one.presets for one in (kind.card, *kind.variants) if one.name == card.name]
        assert (card.dial, card.trains) == (
            kind.dial,
            "Untrained" not in [base.__name__ for base in kind.__mro__],
        )


def settings(config):
    return RunCLI("fit", ["--config", str(config)]).resolved()


def test_a_copy_of_a_shipped_file_works_anywhere_and_takes_settings_on_top(tmp_path):
    copy = tmp_path / "mine.yaml"
    copy.write_text((configs.CONFIGS / "adult" / "fades.yaml").read_text() + "model: {beta: 0.25}\n")
    assert settings(copy) == configs.overridden(settings("configs/adult/fades.yaml"), {"model.beta": 0.25})


def test_a_path_with_no_file_works_from_any_folder_and_in_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert settings("configs/adult/odvae.yaml") == settings(configs.CONFIGS / "adult" / "odvae.yaml")
    assert (
        settings("configs/adult/odvae.yaml")["model"]["init_args"]["entropy_weight"]
        == chosen_settings()["adult", "odvae", "quick"]["entropy_weight"]
    )


def test_a_path_into_another_folder_is_not_taken_for_ours():
    with pytest.raises(FairbenchError, match="no config file"):
        settings("nowhere/configs/adult/odvae.yaml")


def test_a_sweeps_winner_can_take_the_place_of_the_layers(tmp_path, monkeypatch):
    recipe = RECIPES["configs/adult/odvae.yaml"]
    best = configs.overridden(recipe.config(), {"model.entropy_weight": 3})
    (tmp_path / "configs" / "adult").mkdir(parents=True)
    (tmp_path / recipe.path).write_text(yaml.safe_dump(best))
    monkeypatch.setattr(recipes, "CONFIGS", tmp_path / "configs")
    assert recipe.config() == best


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dataset: adult", "needs both"),
        ("{dataset: adlt, method: fades}", "Did you mean 'adult'"),
        ("{dataset: adult, method: fades, profile: papr}", "Did you mean 'paper'"),
        ("{dataset: adult, method: nowhere.Mine}", "cannot be imported"),
        ("{dataset: adult, method: pathlib.Path}", "not a subclass"),
        ("{dataset: adult, method: fades, model: {bta: 1}}", "bta"),
    ],
)
def test_a_faulty_config_is_explained(text, cause, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(FairbenchError, match=cause):
        settings(tmp_path / "mine.yaml")
