"""One LightningModule a file. A method declares its networks, loss terms and code; `Method` trains it."""

from fairbench.methods.autoencoder import Autoencoder
from fairbench.methods.base import Method
from fairbench.methods.erm import ERM, LEACE, Reweighting
from fairbench.methods.fades import FADES
from fairbench.methods.fairdisco import FairDisCo
from fairbench.methods.fairfactorvae import FairFactorVAE
from fairbench.methods.ffvae import FFVAE
from fairbench.methods.gvae import GVAE
from fairbench.methods.odvae import ODVAE
from fairbench.methods.predictors import Boosting, Majority, Predictor, ThresholdedBoosting

__all__ = [
    "ERM",
    "FADES",
    "FFVAE",
    "GVAE",
    "LEACE",
    "ODVAE",
    "Autoencoder",
    "Boosting",
    "FairDisCo",
    "FairFactorVAE",
    "Majority",
    "Method",
    "Predictor",
    "Reweighting",
    "ThresholdedBoosting",
]
