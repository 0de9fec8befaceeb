"""One LightningModule a file. A method declares its networks, loss terms and code; `Method` trains it."""

from fairbench.methods.autoencoder import Autoencoder
from fairbench.methods.base import Method
from fairbench.methods.cvae import CVAE
from fairbench.methods.erm import ERM, LEACE, Reweighting
from fairbench.methods.fades import FADES
from fairbench.methods.fades_plus import FADESPlus
from fairbench.methods.fairdisco import FairDisCo
from fairbench.methods.fairfactorvae import FairFactorVAE
from fairbench.methods.ffvae import FFVAE
from fairbench.methods.gvae import GVAE
from fairbench.methods.inn import INN
from fairbench.methods.lntl import LNTL
from fairbench.methods.naive import Naive, NaiveWithS
from fairbench.methods.odvae import ODVAE
from fairbench.methods.predictors import (
    Boosting,
    FairLearn,
    Majority,
    Predictor,
    ThresholdedBoosting,
    Untrained,
)
from fairbench.methods.vfae import VFAE

__all__ = [
    "CVAE",
    "ERM",
    "FADES",
    "FFVAE",
    "GVAE",
    "INN",
    "LEACE",
    "LNTL",
    "ODVAE",
    "VFAE",
    "Autoencoder",
    "Boosting",
    "FADESPlus",
    "FairDisCo",
    "FairFactorVAE",
    "FairLearn",
    "Majority",
    "Method",
    "Naive",
    "NaiveWithS",
    "Predictor",
    "Reweighting",
    "ThresholdedBoosting",
    "Untrained",
]
