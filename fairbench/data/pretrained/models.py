"""Finds a pretrained model, fixes its revision, and loads it. No code that comes with a model is run."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairbench.errors import FairbenchError
from fairbench.files import digest, file_hash
from fairbench.machine import cores, has_bfloat16, has_cuda

if TYPE_CHECKING:
    from torch import Tensor

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LIBRARIES = {"text": "sentence-transformers", "images": "timm"}
"""By the kind of column. Each is also the owner of a model whose name has none."""
LARGEST_SIDE = 224

Embed = Callable[[Sequence[str]], list[np.ndarray | None]]
"""Texts, or the paths of images, to their features. None for a file that is no image."""


@contextmanager
def loading(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except FairbenchError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise FairbenchError(
            f"'{name}' cannot be loaded as a {LIBRARIES[kind]} model for {kind}. Check its name on the "
            f"Hugging Face Hub or, with no network, give a folder with a copy as --pretrained. ({cause})"
        ) from error


def pinned(name: str, kind: str) -> str:
    """As `NAME@REVISION`: a commit on the Hub, or a hash of a folder's files."""
    parts = re.fullmatch(r"(.+?)(?:@([\w.-]+))?", name.strip())
    if parts is None:
        raise FairbenchError("--pretrained needs the name of a model, or its folder.")
    source, revision = parts.groups()
    if (folder := Path(source).expanduser()).is_dir():
        files = (path for path in folder.rglob("*") if path.is_file())
        found = digest(
            sorted(file_hash(path) for path in files if "/." not in f"/{path.relative_to(folder)}")
        )
        if revision not in (None, found):
            raise FairbenchError(f"The model in {folder} is no longer the one that made the features.")
        return f"{folder.absolute()}@{found}"
    if folder.is_absolute() or source.startswith("."):
        raise FairbenchError(f"There is no folder with a model at {folder}.")
    source = source if "/" in source else f"{LIBRARIES[kind]}/{source}"
    if not re.fullmatch(r"[0-9a-f]{40}", revision or ""):
        from huggingface_hub import hf_hub_download

        with loading(source, kind):
            revision = Path(hf_hub_download(source, "config.json", revision=revision)).parent.name
    return f"{source}@{revision}"


def computed(function: "Callable[[], Tensor]") -> np.ndarray:
    import torch

    with torch.inference_mode(), torch.autocast("cpu", enabled=not has_cuda() and has_bfloat16()):
        return function().float().cpu().numpy()


def text_model(model: str) -> Embed:
    if not find_spec("sentence_transformers"):
        raise FairbenchError("Text needs the extra `text`. Run: pip install 'sentence-transformers>=6'")
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    source, _, revision = model.rpartition("@")
    with loading(source, "text"):
        network = SentenceTransformer(source, revision=revision, device="cuda" if has_cuda() else "cpu")
    if {"image", "audio", "video"}.intersection(network.modalities):  # It would open a text that is a link.
        raise FairbenchError(f"'{source}' reads images or sound. --text needs a model of text alone.")
    encode: Any = partial(network.encode, convert_to_tensor=True, show_progress_bar=False)
    return lambda texts: list(computed(lambda: encode(list(texts))))


def image_model(model: str, size: int | None) -> Embed:
    """Images are resized whole: to `size`, or to the model's own side up to `LARGEST_SIDE`."""
    import timm
    import torch

    from fairbench.data.decoding import decode_file

    source, _, _ = model.rpartition("@")
    name = f"local-dir:{source}" if Path(source).is_absolute() else f"hf-hub:{model}"
    device = "cuda" if has_cuda() else "cpu"
    with loading(source, "images"):
        with torch.device("meta"):
            usual: Any = timm.create_model(name).pretrained_cfg
        side = size or min(usual["input_size"][-1], LARGEST_SIDE)
        sized: dict[str, Any] = {"img_size": side} if usual.get("fixed_input_size") else {}
        network = timm.create_model(name, pretrained=True, num_classes=0, **sized).eval().to(device)
        computed(lambda: network(torch.zeros(1, 3, side, side, device=device)))
    mean, deviation = (255 * torch.tensor(usual[key], device=device) for key in ("mean", "std"))

    def embed(paths: Sequence[str]) -> list[np.ndarray | None]:
        with ThreadPoolExecutor(cores()) as pool:
            images = [pixels for pixels, *_ in pool.map(partial(decode_file, size=side, crop=False), paths)]
        x = torch.from_numpy(np.frombuffer(bytearray().join(images), np.uint8)).to(device)
        x = ((x.view(-1, side, side, 3) - mean) / deviation).permute(0, 3, 1, 2)
        features = iter(computed(lambda: network(x)) if len(x) else ())
        return [next(features) if pixels else None for pixels in images]

    return embed
