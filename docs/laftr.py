"""LAFTR (Madras et al. 2018), as an example of a method outside the package."""

import torch
from torch.nn.functional import cross_entropy, one_hot

from fairbench.methods import Method
from fairbench.nn.heads import Adversary, Head


class LAFTR(Method):
    """For equalised odds: the adversary reads [z, y], and its error weighs each cell of (y, s) alike."""

    dial = "gamma"

    def __init__(self, gamma: float = 1.0, adversary_lr: float = 0.01, **shared):
        super().__init__(adversary_lr=adversary_lr, **shared)
        self.gamma = gamma
        self.encoder = self.backbone.encoder(self.latents)
        self.head = Head(self.latents, self.classes)
        self.adversary = Adversary(self.latents + self.classes, 64, self.groups)

    def code(self, x):
        return self.encoder(x)

    def losses(self, batch):
        z, y, s = map(self.gather, (self.code(batch.x), batch.y, batch.s))
        cells = one_hot(y * self.groups + s, self.classes * self.groups).float()
        weights = (cells / cells.sum(0).clamp(min=1)).sum(1)
        seen = torch.cat([z, one_hot(y, self.classes)], 1)
        missed = 1 - self.adversary.frozen(seen).softmax(1).gather(1, s[:, None])[:, 0]
        return {
            "target": cross_entropy(self.head(z), y),
            "fairness": -self.gamma * weights @ missed,
            # It learns by cross-entropy, since on the absolute error it saturates and stops.
            "adversary": weights @ cross_entropy(self.adversary.learning(seen), s, reduction="none"),
        }
