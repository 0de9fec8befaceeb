from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.methods.erm import ERM


class GroupDRO(ERM):
    """Distributionally robust optimisation over the subgroups (y, s). Releases the encoder's output.

    Sagawa et al., ICLR 2020: https://arxiv.org/abs/1911.08731

    It minimises sum_g q_g CE_g. After each step q_g grows by exp(eta CE_g) and is normalised, so the weight
    moves to the subgroups that are served worst.

    Departures: q starts at the subgroups' shares, not uniform, so that eta = 0 is ERM. Batches are not
    balanced. The probe trains with the last q, since an unweighted one would undo it.

    Args:
        step_size: eta, the fairness weight.

    Example:
        >>> method = GroupDRO(data=describe(x, y, s), latents=4, step_size=0.01)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="groupdro",
        title="GroupDRO",
        version=1,
        position=18,
        left_out_of=["reproduce"],
        presets={
            "table": Preset(space={"step_size": Range(0.0001, 0.1), "latents": Range(1, 32, whole=True)}),
            "images": Preset(space={"step_size": Range(0.0001, 0.1)}),
        },
    )
    dial = "step_size"
    shares: Tensor
    tilt: Tensor

    def __init__(self, step_size: float = 0.01, **shared: Any) -> None:
        super().__init__(**shared)
        self.step_size = step_size
        subgroups = self.classes * self.groups
        self.register_buffer("shares", torch.ones(subgroups) / subgroups)
        self.register_buffer("tilt", torch.zeros(subgroups))

    def on_train_start(self) -> None:
        counts = self.dataset.training_counts(self.classes, self.groups).flatten()
        self.shares.copy_(counts / counts.sum())

    def row_weights(self, y: Tensor, s: Tensor) -> Tensor:
        """q_g / P(g)."""
        q = (self.shares.log() + self.tilt).softmax(0)
        return (q / self.shares.clamp(min=1e-12)).to(y.device)[y * self.groups + s]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits, y, s = map(self.gather, (self.head(self.encoder(batch.x)).float(), batch.y, batch.s))
        errors = cross_entropy(logits, y, reduction="none")
        target = (errors * self.row_weights(y, s)).mean()
        if self.training:
            members = one_hot(y * self.groups + s, len(self.tilt))
            means = (members * errors.detach()[:, None]).sum(0) / members.sum(0).clamp(min=1)
            # A subgroup that this batch lacks keeps its weight.
            self.tilt += self.step_size * torch.where(members.any(0), means, target.detach())
        return {"target": target}
