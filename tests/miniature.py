"""Writes miniature copies of the datasets, in the formats in which they are distributed."""

import gzip
import struct

import numpy as np
import pandas as pd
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


def acs_rows(count=600):
    """As OpenML has them: all floats, with the income itself."""
    generator = np.random.default_rng(0)
    highest = {"AGEP": 90, "COW": 8, "SCHL": 24, "MAR": 5, "OCCP": 40, "POBP": 20, "RELP": 17, "WKHP": 60}
    highest |= {"SEX": 2, "RAC1P": 3}
    rows = pd.DataFrame({name: generator.integers(1, most + 1, count) for name, most in highest.items()})
    return rows.assign(ST=[6, 36] * (count // 2), PINCP=2000 * rows.SCHL + 800 * rows.WKHP).astype(float)


def compas_rows(count=500):
    generator = np.random.default_rng(0)
    counts = ("juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count", "decile_score")
    rows = pd.DataFrame({name: generator.poisson(2, count) for name in counts}).assign(
        name="someone",
        age=generator.integers(18, 70, count),
        sex=generator.choice(["Female", "Male"], count),
        race=generator.choice(["African-American", "Caucasian", "Other"], count, p=[0.5, 0.4, 0.1]),
        c_charge_degree=generator.choice(["F", "M"], count),
        days_b_screening_arrest=generator.choice([-1, 0, 40, np.nan], count, p=[0.5, 0.4, 0.05, 0.05]),
        score_text=generator.choice(["Low", "High", "N/A"], count, p=[0.5, 0.48, 0.02]),
    )
    again = (rows.priors_count + generator.normal(size=count) > 2).astype(int)
    return rows.assign(is_recid=again, two_year_recid=again)


def write_tables(root):
    for name, rows in (("acs/acsincome_2018", acs_rows()), ("compas/compas-scores-two-years", compas_rows())):
        (root / name).parent.mkdir()
        rows.to_csv(root / f"{name}.csv", index=False)


def write_all(root):
    for write in (write_celeba, write_utkface, write_dogs_cats, write_mnist, write_tables):
        write(root)
