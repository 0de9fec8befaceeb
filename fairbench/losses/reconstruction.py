"""The reconstruction error of a table's rows."""

from torch import Tensor

from fairbench.losses.precision import without_autocast


@without_autocast
def table_error(output: Tensor, x: Tensor, membership: Tensor) -> Tensor:
    """The squared error of each numeric column plus the cross-entropy of each categorical one.

    `membership` is (one-hot inputs, categorical columns), with a 1 where an input belongs to a column.
    One product with it gives the softmax normaliser of every column at once.
    """
    sizes = [x.shape[1] - len(membership), len(membership)]
    values, logits = output.split(sizes, 1)
    true_values, one_hot = x.split(sizes, 1)
    # exp(±60) is far inside float32's range, and a gap of 120 is a certainty already.
    logits = logits.clamp(-60, 60)
    entropy = (logits.exp() @ membership).log().sum() - (logits * one_hot).sum()
    return ((values - true_values).square().sum() + entropy) / len(x)
