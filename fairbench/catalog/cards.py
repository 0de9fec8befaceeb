"""What a method or a dataset declares about itself, as the `card` of its class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Setting = bool | int | float | str | Sequence[int] | Sequence[str] | None
Settings = Mapping[str, Setting]

PHOTOGRAPH = 48
"""Images of a smaller side are `small-images`: `pooled` does not stride them, and decodes them by an MLP."""


@dataclass(frozen=True)
class Range:
    """Positive numbers, searched on a logarithmic scale."""

    low: float
    high: float
    whole: bool = False


Space = Mapping[str, Range | Sequence[Setting]]
"""By a method's argument, or by a dotted key of `fit`. A list of choices starts with the usual one."""


@dataclass(frozen=True)
class Preset:
    """A method's settings for one kind of input, on top of those that all methods share there."""

    settings: Settings = field(default_factory=dict)
    search: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    """The grid of its sweep."""
    metric: str | None = None
    """The validation metric that decides its sweep, if it is not the one that all methods share."""
    space: Space | None = None
    """What `tune` and `compare` search. The fairness weight should reach from no effect to too strong."""
    wide: Space = field(default_factory=dict)
    """What `tune --published` searches in place of, or beside, the rest."""
    length: int = 1
    """Its training steps, as a multiple of the other methods'."""
    starts_slowly: bool = False
    """Whether a short run says nothing of a full one, so that a search prunes no trial."""


@dataclass(frozen=True, kw_only=True)
class Card:
    name: str
    title: str = ""
    """In tables, if it is not the name."""
    version: int | None = None
    """Raise it when the same settings would train other weights. Without one, the source file stands in."""
    position: int = 100
    """Its place in tables, the lowest first."""

    class_path: str = ""
    """The catalogue fills this in."""


@dataclass(frozen=True, kw_only=True)
class MethodCard(Card):
    role: Literal["method", "control", "reference"] = "method"
    """Controls are shown and never ranked. The reference is the control that costs are measured from."""
    presets: Mapping[str, Preset] = field(default_factory=dict)
    """By setup, such as `images` or `images/paper`. It is a row of the tables that have those setups."""
    follows: str | None = None
    """The method whose presets and tuned values it starts from."""
    fixed: Settings = field(default_factory=dict)
    """What makes it a variant of its class. These go on top of all other settings."""
    for_parity: Settings = field(default_factory=dict)
    """What changes when a comparison aims at DP or leakage, and not at EOD."""
    ignores: Sequence[str] = ()
    """The shared arguments that do nothing for it, and so are not searched."""

    left_out_of: Sequence[Literal["reproduce", "tune", "compare"]] = ()
    """The commands that run it only if it is named."""
    under_certify: bool = False
    """Whether `compare --certify` runs it unasked."""

    dial: str | None = None
    """The catalogue fills in this and the rest."""
    trains_on_y: bool = True
    bases: frozenset[str] = frozenset()
    given_as: str = ""
    """The name, class path or file by which a config can ask for it."""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """What a user's YAML file sets, which goes on top of all layers and is never searched."""
    space: Space = field(default_factory=dict)
    """What that file adds to the search."""
    on_cell: bool = True
    """Whether that file builds on the setting of a table's cell."""
    origin: str = ""
    starts_from: str = ""
    """The `name` and the `given_as` of the row that such a file starts from."""

    @property
    def trains(self) -> bool:
        return "Untrained" not in self.bases

    @property
    def is_control(self) -> bool:
        return self.role != "method"


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    checksum: str | None = None
    """As `algorithm:hex`."""
    size: int | None = None
    """In bytes, for a file with no published checksum."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where a dataset comes from, on what terms, and the layouts in which it is distributed."""

    rows: int = 0
    """Usable rows in a full copy."""
    terms: str = ""
    home: str = ""
    downloads: Sequence[Download] = ()
    automatic: bool = False
    """Whether it downloads without being asked."""
    elsewhere: str = ""
    """What to do when a download fails, if trying again will not help. It may name the `{folder}`."""
    folder: str = ""
    """Under the data root."""
    image_folders: Sequence[str] = ()
    """The first that holds images counts. With `/*` at its end, its `Cat/7.jpg` is named `cat.7.jpg`."""
    files: Sequence[Sequence[str]] = ()
    """The other files that it needs, each by all of its names."""
    file_folders: Sequence[str] = ("",)


@dataclass(frozen=True, kw_only=True)
class DatasetCard(Card):
    source: Source = Source()
    shows_people: bool = True
    """If so, pictures of its rows go to wandb only on request."""
