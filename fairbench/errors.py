"""The error that users see as one short message, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class FairbenchError(Exception):
    """A problem that the user can put right. The message names its cause."""


class InputError(FairbenchError, ValueError):
    """As the Python interface raises it."""


class DamagedFileError(FairbenchError):
    """A file of our own that is cut off or garbled, and that its command can make again."""


LISTED = 60
UNFIT = "cannot run: "


class UnfitError(FairbenchError):
    """A method that does not apply to these data. In a table that is a finding, and not a failure."""

    def __init__(self, reason: str) -> None:
        super().__init__(UNFIT + reason)


@contextmanager
def value_errors() -> Iterator[None]:
    """Callers of the Python interface catch ValueError."""
    try:
        yield
    except FairbenchError as error:
        raise InputError(*error.args) from None


def require_known(name: str, known: Iterable[str], kind: str) -> str:
    """Return `name`, or refuse it with the nearest of the known names."""
    choices = list(known)
    if name in choices:
        return name
    folded = {choice.lower(): choice for choice in choices}
    wanted = name.lower()
    close = difflib.get_close_matches(wanted, folded, cutoff=0.75) or difflib.get_close_matches(
        wanted, folded, 1
    )
    close += [part for part in folded if part not in close and len(part) > 2 and part in wanted]
    near = [folded[match] for match in close]
    hint = f"Did you mean {' or '.join(map(repr, near[:3]))}? " if near else ""
    shown = ", ".join(choices[:LISTED])
    if len(choices) > LISTED:
        shown += f" and {len(choices) - LISTED:,} more"
    raise FairbenchError(f"Unknown {kind} '{name}'. {hint}Choose from: {shown}.")
