"""Writes miniature copies of the datasets, in the formats in which they are distributed."""

import gzip
import struct

import numpy as np
from PIL import Image

ATTRIBUTES = [*(f"Attribute_{index}" for index in range(35)), "Black_Hair", "Mouth_Slightly_Open"]
ATTRIBUTES += ["Male", "Smiling", "Young"]


def save_picture(path, y, s, seed, size=(40, 40)):
    """Red says y and blue says s."""
    noise = np.random.default_rng(seed).integers(0, 60, (size[1], size[0], 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((noise + np.array([160 * y, 80, 160 * s])).astype(np.uint8)).save(path, "JPEG")


def labels(count):
    return [(index % 2, index // 2 % 2) for index in range(count)]


def write_celeba(root, layout="torchvision", count=120):
    folder = root / "celeba"
    images, attributes, partition = {
        "torchvision": ("img_align_celeba", "list_attr_celeba.txt", "list_eval_partition.txt"),
        "official": ("Img/img_align_celeba", "Anno/list_attr_celeba.txt", "Eval/list_eval_partition.txt"),
        "kaggle": ("img_align_celeba/img_align_celeba", "list_attr_celeba.csv", "list_eval_partition.csv"),
    }[layout]
    attribute_rows, partition_rows = [], []
    for index, (y, s) in enumerate(labels(count)):
        name = f"{index + 1:06}.jpg"
        save_picture(folder / images / name, y, s, index, (36, 44))
        attribute_rows.append([name, *(f"{2 * value - 1:2}" for value in [0] * 37 + [s, y, 1 - y])])
        partition_rows.append([name, str((0, 0, 0, 1, 2)[index // 4 % 5])])
    if layout == "kaggle":
        tables = [[["image_id", *ATTRIBUTES], *attribute_rows], [["image_id", "partition"], *partition_rows]]
        texts = ["".join(",".join(map(str.strip, row)) + "\n" for row in rows) for rows in tables]
    else:
        tables = [[[str(count)], [*ATTRIBUTES, ""], *attribute_rows], partition_rows]
        texts = ["".join(" ".join(row) + "\r\n" for row in rows) for rows in tables]
    for name, text in zip((attributes, partition), texts, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def write_utkface(root, count=120):
    folder = root / "utkface" / "UTKFace"
    for index, (y, s) in enumerate(labels(count)):
        save_picture(folder / f"{35 + y}_{s}_{index % 5}_2017{index:013}.jpg.chip.jpg", y, s, index)
    return folder


def write_dogs_cats(root, layout="kaggle", count=120):
    folder = root / "dogs_cats"
    lists = {0: "", 1: ""}
    for index, (y, s) in enumerate(labels(count)):
        species = ("cat", "dog")[y]
        name = (
            f"train/{species}.{index}.jpg"
            if layout == "kaggle"
            else f"PetImages/{species.title()}/{index}.jpg"
        )
        save_picture(folder / name, y, s, index, (40 + index % 7, 36))
        lists[s] += f"{species}.{index}.jpg\n"
    (folder / "list_bright.txt").write_text(lists[1])
    (folder / "list_dark.txt").write_text(lists[0])
    return folder


def write_mnist(root, train=600, test=200):
    """A digit is a bar at a height of its own."""
    folder = root / "mnist"
    folder.mkdir(parents=True)
    for part, count in (("train", train), ("t10k", test)):
        digits = (np.arange(count) % 10).astype(np.uint8)
        images = np.zeros((count, 28, 28), np.uint8)
        for image, digit in zip(images, digits, strict=True):
            image[4 + 2 * digit : 6 + 2 * digit, 4:24] = 255
        for name, array in (("images-idx3", images), ("labels-idx1", digits)):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    return folder


def write_all(root):
    for write in (write_celeba, write_utkface, write_dogs_cats, write_mnist):
        write(root)
