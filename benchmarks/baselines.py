"""FADES and FairDisCo trained as their authors' code trains them, on fairbench's networks.

Written from the descriptions of that code, to be timed. `tests/test_baselines.py` holds that the losses are
fairbench's own.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from fairbench.data.split import Split
from fairbench.losses.adversarial import discriminator_loss, shuffle_blocks
from fairbench.methods import FADES, FairDisCo
from fairbench.nn.heads import PairHead

Batches = Iterator[Sequence[Tensor]]
MIXED = False
"""Whether forward passes run in bfloat16."""


def precision(x: Tensor) -> torch.autocast:
    return torch.autocast(x.device.type, torch.bfloat16, enabled=MIXED)


def with_plain_layers(network: nn.Module) -> None:
    """The authors' linear layers are torch's own, which leave the choice of a library to torch."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            layer.__class__ = nn.Linear


class Rows(Dataset):
    """One row at a time: a table's as it is, and an image through PIL and torchvision's transforms."""

    def __init__(self, split: Split, files: Sequence[str] = (), size: int = 0) -> None:
        self.x, self.y, self.s = split.stored(slice(None))
        self.files = files
        resize = [transforms.Resize(size), transforms.CenterCrop(size), transforms.RandomHorizontalFlip()]
        steps = [*(resize if files else []), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)]
        self.transform = transforms.Compose(steps)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor, Tensor]:
        x = self.x[row]
        if self.files:
            x = self.transform(Image.open(self.files[row % len(self.files)]).convert("RGB"))
        elif x.dim() == 3:
            x = self.transform(Image.fromarray(x.numpy()))
        return x, self.y[row], self.s[row]


def batches(rows: Rows, batch_size: int, device: torch.device) -> Batches:
    """Endlessly. With a GPU, worker processes decode; on a CPU they would only take cores from the step."""
    workers = 8 if device.type == "cuda" else 0
    loader = DataLoader(
        rows, batch_size, shuffle=True, drop_last=True, num_workers=workers, persistent_workers=workers > 0
    )
    return ([part.to(device) for part in batch] for batch in chain.from_iterable(repeat(loader)))


def entropy(p: Tensor) -> Tensor:
    return -(p * p.clamp_min(1e-12).log()).sum(-1)


def conditional_information(head: PairHead, u: Tensor, z_r: Tensor, groups: Tensor, beta: float) -> Tensor:
    """The head runs on all B x B concatenated pairs, and boolean masks pick each group's."""
    rows = len(u)
    pairs = torch.cat([u.repeat(rows, 1), z_r.repeat_interleave(rows, 0)], 1)
    first = torch.cat([head.own.weight, head.shared.weight], 1)
    hidden = torch.nn.functional.linear(pairs, first, head.own.bias).relu()
    p = head.out(hidden).softmax(1).view(rows, rows, -1)
    within = sum(entropy(p[groups == group][:, groups == group].mean(1)).sum() for group in groups.unique())
    return (1 - beta) * entropy(p.mean(1)).mean() - within / rows


def fades_loss(method: FADES, x: Tensor, y: Tensor, s: Tensor) -> Tensor:
    posterior = method.posterior(x)
    z = method.sample(posterior)
    _, z_y, z_r, z_a = z.split(method.sizes, 1)
    information = conditional_information(method.head_y, z_y, z_r, s, method.beta)
    information += conditional_information(method.head_s, z_a, z_r, y, method.beta)
    return (
        method.decoder.error(z, x)
        + posterior.kl().sum()
        + method.label_weight * cross_entropy(method.head_y(z_y, z_r), y)
        + method.sensitive_weight * cross_entropy(method.head_s(z_a, z_r), s)
        + method.cmi_weight / 2 * information
        + method.tc_weight * method.discriminator(torch.cat([z_y, z_r, z_a], 1)).mean()
    )


@torch.no_grad()
def labelled_codes(method: FADES, x: Tensor) -> tuple[Tensor, ...]:
    return method.sample(method.posterior(x)).split(method.sizes, 1)[1:]


def fades_steps(
    method: FADES, first: Batches, second: Batches, loss: Callable[..., Tensor] = fades_loss
) -> Iterator[None]:
    """The model's step, then the discriminator's, with a second loader and two more encoder passes."""
    opposed = set(method.discriminator.parameters())
    model = torch.optim.Adam([p for p in method.parameters() if p not in opposed], method.lr)
    discriminator = torch.optim.Adam(method.discriminator.parameters(), method.adversary_lr)
    for (x, y, s), (other, _, _) in zip(first, second, strict=True):
        model.zero_grad()
        with precision(x):
            value = loss(method, x, y, s)
        value.backward()
        model.step()
        with precision(x):
            real, shuffled = (
                torch.cat(labelled_codes(method, x), 1),
                shuffle_blocks(labelled_codes(method, other)),
            )
        discriminator.zero_grad()
        discriminator_loss(method.discriminator(real), method.discriminator(shuffled)).backward()
        discriminator.step()
        yield


def fairdisco_loss(method: FairDisCo, x: Tensor, s: Tensor) -> Tensor:
    posterior = method.posterior(x)
    mean, variance = posterior.mean, posterior.log_var.exp()

    def kernel(first: Tensor, second: Tensor) -> Tensor:
        total = variance[first][:, None] + variance[second]
        gap = mean[first][:, None] - mean[second]
        # One exponential and one root for each pair of rows.
        return ((gap.square() / total).sum(2).mul(-0.5).exp() / total.prod(2).sqrt()).mean()

    everyone = torch.ones_like(s, dtype=torch.bool)
    whole = kernel(everyone, everyone)
    groups = [s == group for group in s.unique()]
    dependence = sum(g.float().mean() ** 2 * (kernel(g, g) - 2 * kernel(g, everyone) + whole) for g in groups)
    z = torch.cat([method.sample(posterior), one_hot(s, method.groups)], 1)
    weight = method.dependence_weight * 2 ** (method.latents / 2)
    return method.decoder.error(z, x) + posterior.kl().sum() + weight * dependence


def fairdisco_steps(method: FairDisCo, first: Batches, _: Batches) -> Iterator[None]:
    optimizer = torch.optim.Adam(method.parameters(), method.lr)
    for x, _y, s in first:
        optimizer.zero_grad()
        fairdisco_loss(method, x, s).backward()
        optimizer.step()
        yield
