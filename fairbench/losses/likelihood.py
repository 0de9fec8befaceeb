import math

from torch import Tensor


def negative_log_likelihood(z: Tensor, log_det: Tensor) -> Tensor:
    """Of a flow's inputs under a standard normal prior on `z`, in nats for each dimension."""
    return z.square().mean() / 2 + math.log(2 * math.pi) / 2 - log_det.mean() / z.shape[1]
