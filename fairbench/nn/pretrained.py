"""A pretrained vision model of timm's, as an encoder that goes on learning."""

from typing import Any

import torch
from torch import Tensor, nn

from fairbench.errors import FairbenchError
from fairbench.nn.convolutional import MeansAndLayout


class Pretrained(nn.Module):
    """Images in [-1, 1] to the model's last feature map. Only `fetch` contacts the Hugging Face Hub.

    Args:
        name: As timm lists it, such as `resnet18.a1_in1k`.
        dropped: How many of its last stages to leave out.
        size: The side of the images.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, name: str, dropped: int, size: int) -> None:
        super().__init__()
        import timm

        self.name = name.removeprefix("timm/")
        if self.name not in timm.list_models(self.name, pretrained=True):
            raise FairbenchError(
                f"timm has no pretrained model '{name}'. Give a name with its tag, such as resnet18.a1_in1k."
            )
        usual: Any = timm.get_pretrained_cfg(self.name)
        self.options: dict[str, Any] = {"features_only": True, "out_indices": [-1 - dropped]}
        self.options |= {"img_size": size} if usual.fixed_input_size else {}
        mean, deviation = (torch.tensor(values)[:, None, None] for values in (usual.mean, usual.std))
        self.register_buffer("centre", 2 * mean - 1, persistent=False)
        self.register_buffer("scale", 2 * deviation, persistent=False)
        try:
            self.network = timm.create_model(self.name, **self.options).eval()
            with torch.no_grad():
                self.map_shape = self(torch.zeros(1, 3, size, size)).shape[1:]
        except (AssertionError, IndexError, RuntimeError) as error:
            raise FairbenchError(
                f"'{name}' gives no feature map at {size} px without {dropped} stage(s). ({error})"
            ) from error
        self.network.train()

    def fetch(self) -> None:
        import timm

        try:
            with torch.random.fork_rng(devices=[]):
                trained = timm.create_model(self.name, pretrained=True, **self.options)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise FairbenchError(
                f"The weights of timm/{self.name} cannot be fetched from the Hugging Face Hub. With no "
                f"network, copy its cache from another machine and set HF_HUB_OFFLINE=1. ({cause})"
            ) from error
        self.network.load_state_dict(trained.state_dict())

    def forward(self, x: Tensor) -> Tensor:
        (features,) = self.network((x - self.centre) / self.scale)
        is_channels_last = getattr(self.network, "output_fmt", None) == "NHWC"
        return features.permute(0, 3, 1, 2) if is_channels_last else features


def pretrained_trunk(name: str, dropped: int, size: int) -> tuple[nn.Module, int]:
    """Its features are standardised, since their scale differs a hundredfold between models and stages."""
    model = Pretrained(name, dropped, size)
    channels, height, width = model.map_shape
    layers = nn.Sequential(model, nn.BatchNorm2d(channels, affine=False), MeansAndLayout())
    return layers, channels * (1 + height * width)
