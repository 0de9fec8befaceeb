"""The maximum mean discrepancy between groups."""

from torch import Tensor

from fairbench.losses.precision import without_autocast


def gaussian_kernel(z: Tensor, width: float) -> Tensor:
    """exp(-d^2 / width) for each pair of rows."""
    norms = z.square().sum(1)
    return ((2 * z @ z.T - norms - norms[:, None]) / width).exp()


@without_autocast
def mean_discrepancy(z: Tensor, membership: Tensor, width: float) -> Tensor:
    """The biased MMD^2 under the kernel exp(-d^2 / width), as a mean over the pairs of groups with rows.

    `membership` is (rows, groups), one-hot.
    """
    kernel = gaussian_kernel(z, width)
    sizes = membership.sum(0)
    weights = membership / sizes.clamp(min=1)
    products = weights.T @ kernel @ weights
    present = (sizes > 0).sum()
    within = products.diagonal().sum()
    return (present * within - products.sum()) / (present * (present - 1) / 2).clamp(min=1)
