from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.adversarial import divergence_from_uniform
from fairbench.methods.erm import ERM
from fairbench.nn.heads import Adversary


class LNTL(ERM):
    """Learning Not to Learn: a classifier whose representation must leave an adversary unsure and wrong.

    Kim et al., CVPR 2019: https://arxiv.org/abs/1812.10352

        CE_y + lambda KL(adv(z) || uniform) - mu CE(adv(z), s)

    Departures: one step serves both players. The adversary predicts s, as in the null-sampling authors'
    version; on Colored MNIST, Kim et al. have it predict the pixels' own colours.

    Args:
        entropy_weight: lambda.
        reversal_weight: mu.
        head_hidden: The width of the adversary's two hidden layers.

    Example:
        >>> method = LNTL(data=describe(x, y, s), reversal_weight=0.5)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 32])
    """

    card = MethodCard(
        name="lntl",
        title="LNTL",
        version=1,
        position=12,
        presets={
            "table/null-sampling": Preset(
                search={"reversal_weight": [0.1, 0.5], "entropy_weight": [0.01, 1]},
                space={"reversal_weight": Range(0.03, 3), "entropy_weight": Range(0.003, 3)},
            ),
            "images/null-sampling": Preset(
                settings={"adversary_lr": 0.01},
                space={"reversal_weight": Range(0.03, 3), "entropy_weight": Range(0.003, 3)},
                wide={"trainer.max_steps": [400, 200, 800]},  # It learns the shortcut back if it trains on.
            ),
            "small-images/null-sampling": Preset(
                settings={"adversary_lr": 0.01},
                search={"reversal_weight": [0.1, 1]},
                space={"reversal_weight": Range(0.3, 10), "entropy_weight": Range(0.003, 3)},
                wide={"trainer.max_steps": [1000, 400, 2500]},
            ),
        },
    )
    dial = "reversal_weight"

    def __init__(
        self, entropy_weight: float = 0.01, reversal_weight: float = 0.1, head_hidden: int = 64, **shared: Any
    ) -> None:
        super().__init__(**shared)
        self.adversary = Adversary(self.latents, head_hidden, head_hidden, self.groups)
        self.entropy_weight = entropy_weight
        self.reversal_weight = reversal_weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        z = self.encoder(batch.x)
        guesses = self.adversary.frozen(z)
        return {
            "target": cross_entropy(self.head(z), batch.y),
            "entropy": self.entropy_weight * divergence_from_uniform(guesses),
            "reversal": -self.reversal_weight * cross_entropy(guesses, batch.s),
            "adversary": cross_entropy(self.adversary.learning(z), batch.s),
        }
