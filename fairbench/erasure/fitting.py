"""Fits an eraser. `docs/erasure.md` gives the reason for each step."""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from fairbench.erasure.network import Erasure, small_network
from fairbench.errors import FairbenchError

NOISE = 0.5
"""Its variance, as a share of the water level."""
MOST_COMPONENTS, ROWS_A_COMPONENT = 1000, 10
"""With fewer rows a component, the maps fit their own rows and no others."""
ROUTER_ROWS, ROUTER_C = 30_000, 0.003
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


def routed_maps(u: Tensor, routes: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Matrices and shifts that give the rows of every route a mean of 0 and one covariance."""
    parts = [u[routes == group] for group in range(groups)]
    means = [part.sum(0) / max(1, len(part)) for part in parts]
    scatters = [((part - mean).T @ (part - mean)).double() for part, mean in zip(parts, means, strict=True)]
    pooled = torch.stack(scatters).sum(0) / len(u) + TINY * u.var() * torch.eye(u.shape[1])
    prior = PRIOR_ROWS * u.shape[1]
    owns = (
        (scatter + prior * pooled) / (len(part) + prior)
        for scatter, part in zip(scatters, parts, strict=True)
    )
    maps = torch.stack([transport(own, pooled) for own in owns])
    return maps, -(torch.stack(means).double()[:, None] @ maps)[:, 0]


def linear_erasure(v: Tensor, s: Tensor) -> Tensor:
    """LEACE (Belrose et al. 2023): the matrix that hides s in centred rows from every linear attacker."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        from concept_erasure import LeaceFitter

    fitter = LeaceFitter(v.shape[1], int(s.max()) + 1, dtype=torch.double, svd_tol=1e-6)
    for rows, groups in zip(v.split(CHUNK), one_hot(s).split(CHUNK), strict=True):
        fitter.update(rows.double(), groups.double())
    return fitter.eraser.P.T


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
    model = LogisticRegression(C=ROUTER_C / variance, class_weight="balanced", max_iter=200)
    model.fit(erasure.scaled(z[rows]).numpy(), s[rows].numpy())
    learnt = torch.from_numpy(model.classes_)
    erasure.router.weight.zero_()
    erasure.router.bias.fill_(-1e4).index_fill_(0, learnt, 0)
    for parameter, values in ((erasure.router.weight, model.coef_), (erasure.router.bias, model.intercept_)):
        parameter[learnt[-len(values) :]] = torch.from_numpy(values).float()


def fit_maps(erasure: Erasure, z: Tensor, s: Tensor, gains: Tensor) -> None:
    routes = torch.cat([erasure.router(erasure.scaled(part)).argmax(1) for part in z.split(CHUNK)])
    u = torch.cat([erasure.scaled(part) @ erasure.axes for part in z.split(CHUNK)])
    maps, shifts = routed_maps(u, routes, len(erasure.maps))
    for group, (matrix, shift) in enumerate(zip(maps.float(), shifts.float(), strict=True)):
        u[routes == group] = u[routes == group] @ matrix + shift
    last = linear_erasure(u, s) * gains
    erasure.maps.copy_(maps @ last)
    erasure.shifts.copy_(shifts @ last)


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
