"""Fits an eraser. `docs/erasure.md` gives the reason for each step."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fairbench.erasure.network import Erasure, small_network
from fairbench.errors import FairbenchError
from fairbench.nn.leace import leace_projection

NOISE = 0.5
"""Its variance, as a share of the water level."""
MOST_COMPONENTS, ROWS_A_COMPONENT = 1000, 10
"""With fewer rows a component, the maps fit their own rows and no others."""
ROUTER_ROWS, ROUTER_PENALTY = 30_000, 1 / 0.003
PRIOR_ROWS = 0.05
"""For each component. A group's covariance is drawn towards the pooled one, as if by so many more rows."""
STEPS, BATCH, LR, ADVERSARY_LR, ADVERSARY_WEIGHT = 1000, 256, 1e-3, 3e-3, 2
CHUNK = 8192
TINY = 1e-9


def power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return vectors * values.clamp(min=TINY * values.max()) ** exponent @ vectors.T


def transport(source: Tensor, target: Tensor) -> Tensor:
    """The linear map that takes one covariance to another, and moves rows least."""
    root, inverse = power(source, 0.5), power(source, -0.5)
    return inverse @ power(root @ target @ root, 0.5) @ inverse


def water_level(variances: Tensor, share: float) -> Tensor:
    """The level at which the variances, each cut off there, sum to this share of their total."""
    rising = variances.sort().values
    below = rising.cumsum(0) - rising
    return ((share * rising.sum() - below) / torch.arange(len(rising), 0, -1)).max()


def routed_maps(erasure: Erasure, z: Tensor) -> tuple[Tensor, Tensor]:
    """Matrices and shifts that give the rows of every route a mean of 0 and one covariance."""
    groups, components = erasure.shifts.shape
    sizes, sums = torch.zeros(groups, 1, 1), torch.zeros(groups, 1, components, dtype=torch.double)
    products = torch.zeros(groups, components, components, dtype=torch.double)
    for x in map(erasure.scaled, z.split(CHUNK)):
        routes = erasure.router(x).argmax(1)
        for group in range(groups):
            u = x[routes == group] @ erasure.axes
            sizes[group] += len(u)
            sums[group] += u.sum(0)
            products[group] += u.T @ u
    means = sums / sizes.clamp(min=1)
    scatters = products - means.mT @ sums
    pooled, prior = scatters.sum(0) / len(z) + TINY * torch.eye(components), PRIOR_ROWS * components
    maps = torch.stack([transport(own, pooled) for own in (scatters + prior * pooled) / (sizes + prior)])
    return maps, -(means @ maps)[:, 0]


def linear_erasure(z: Tensor, s: Tensor, moved: Callable[[Tensor], Tensor] = Tensor.detach) -> Tensor:
    """LEACE: the matrix that hides s in the `moved` rows from linear attackers."""
    parts = zip(map(moved, z.split(CHUNK)), s.split(CHUNK), strict=True)
    return leace_projection(parts, moved(z[:1]).shape[1], int(s.max()) + 1).T


def principal_components(z: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """Their variances, the lowest first, and their axes."""
    covariance = torch.zeros(z.shape[1], z.shape[1], dtype=torch.double)
    for part in z.split(CHUNK):
        covariance += (part - centre).T @ (part - centre) / len(z)
    if not 0 < covariance.trace() < torch.inf:
        raise FairbenchError("The embeddings are all the same, or too large for float32.")
    variances, axes = torch.linalg.eigh(covariance)
    return variances.clamp(min=0), axes


def fit_router(erasure: Erasure, z: Tensor, s: Tensor, variance: float) -> None:
    """Strongly regularised: a router that is sure of its own rows makes maps that fit no others.

    Args:
        variance: That of a scaled row's mean dimension.
    """
    from sklearn.linear_model import LogisticRegression

    rows = torch.randperm(len(z))[:ROUTER_ROWS]
    model = LogisticRegression(alpha=ROUTER_PENALTY * variance, class_weight="balanced", max_iter=200)
    model.fit(erasure.scaled(z[rows]).numpy(), s[rows].numpy())
    learnt = torch.from_numpy(model.classes_)
    erasure.router.weight.zero_()
    erasure.router.bias.fill_(-1e4).index_fill_(0, learnt, 0)
    for parameter, values in ((erasure.router.weight, model.coef_), (erasure.router.bias, model.intercept_)):
        parameter[learnt[-len(values) :]] = torch.from_numpy(values).float()


def fit_maps(erasure: Erasure, z: Tensor, s: Tensor, gains: Tensor) -> None:
    maps, shifts = routed_maps(erasure, z)
    erasure.maps, erasure.shifts = maps.float(), shifts.float()
    last = linear_erasure(z, s, lambda rows: erasure.routed(erasure.scaled(rows))[0]) * gains
    erasure.maps, erasure.shifts = (maps @ last).float(), (shifts @ last).float()


@torch.enable_grad()
def fit_correction(erasure: Erasure, z: Tensor, s: Tensor, gains: Tensor) -> None:
    """Against an adversary that sees the noisy output, and at the cost of the distance from the input."""
    correction, components = erasure.correction, len(gains)
    adversary, weights = small_network(components, len(erasure.maps)), 1 / s.bincount().clamp(min=1)
    ours, theirs = (
        torch.optim.AdamW(network.parameters(), lr, betas=(0.5, 0.99), weight_decay=0.1, fused=True)
        for network, lr in ((correction, LR), (adversary, ADVERSARY_LR))
    )
    steps = min(STEPS, len(z) // 2)
    for step in range(steps):
        ours.param_groups[0]["lr"] = LR * min(1, 2 - 2 * step / steps)
        rows = torch.randint(len(z), (BATCH,))
        with torch.no_grad():
            moved, inputs = erasure.routed(erasure.scaled(z[rows]))
        moved = moved + correction(inputs)
        seen = moved + erasure.deviations * torch.randn_like(moved)
        theirs.zero_grad()
        cross_entropy(adversary(seen.detach()), s[rows], weights).backward()
        theirs.step()
        ours.zero_grad()
        distance = (moved - gains * inputs[:, :components]).square().mean()
        loss = distance - ADVERSARY_WEIGHT * cross_entropy(adversary(seen), s[rows], weights)
        loss.backward(inputs=list(correction.parameters()))
        ours.step()


@torch.no_grad()
def fit_erasure(z: Tensor, s: Tensor, strength: float, seed: int) -> Erasure:
    """From float32 embeddings, and their groups numbered from 0. The caller's random state is kept."""
    if not 0 <= strength < 1:
        raise FairbenchError(f"strength must be from 0 to under 1, not {strength}.")
    centre = z.mean(0)
    variances, axes = principal_components(z, centre)
    level = water_level(variances, strength)
    is_kept = variances > max(level, 1e-6 * variances.max())
    is_kept[: -min(MOST_COMPONENTS, 1 + len(z) // ROWS_A_COMPONENT)] = False
    gains, unit = 1 - NOISE * level / variances[is_kept], variances[is_kept].mean()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        erasure = Erasure(z.shape[1], len(gains), int(s.max()) + 1)
        erasure.centre, erasure.scale, erasure.axes = centre, unit.sqrt().float(), axes[:, is_kept].float()
        erasure.deviations.copy_((NOISE * level * gains / unit).sqrt())
        for parameter in erasure.correction[-1].parameters():
            parameter.zero_()
        fit_router(erasure, z, s, float(variances.mean() / unit))
        fit_maps(erasure, z, s, gains)
        fit_correction(erasure, z, s, gains.float())
    return erasure.finished()
