"""How long methods train on a user's own data, going by its size."""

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


def image_steps(rows: float, batch_size: int, most: int) -> int:
    return min(most, max(FEWEST_STEPS // 2, int(EPOCHS * rows / batch_size)))


def most_bins(rows: float, usual: int) -> int:
    """A small table would overfit the usual number."""
    return min(usual, int(rows // ROWS_A_BIN))
