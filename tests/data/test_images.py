import gzip
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from fairbench.data import CelebA, ColoredMNIST, DogsCats, UTKFace, decoding
from fairbench.data.datasets.cmnist import PALETTE
from fairbench.errors import FairbenchError
from tests import miniature


def parts_of(data):
    return data.splits.train, data.splits.val, data.splits.test


def everything(data):
    batches = [split.batch(slice(None)) for split in parts_of(data)]
    return [torch.cat(parts) for parts in zip(*batches, strict=True)]


@pytest.mark.parametrize("kind", [CelebA, UTKFace, DogsCats])
def test_each_image_keeps_its_labels(kind):
    x, y, s = everything(kind(image_size=24))
    assert x.shape == (120, 3, 24, 24)
    assert torch.equal(x[:, 0].mean((1, 2)) > 0, y.bool())
    assert torch.equal(x[:, 2].mean((1, 2)) > 0, s.bool())


@pytest.mark.parametrize(
    ("kind", "write", "layout"),
    [
        (CelebA, miniature.write_celeba, "official"),
        (CelebA, miniature.write_celeba, "kaggle"),
        (DogsCats, miniature.write_dogs_cats, "microsoft"),
    ],
)
def test_every_layout_gives_the_same_data(kind, write, layout, tmp_path):
    write(tmp_path, layout)
    other, usual = kind(root=str(tmp_path)), kind()
    assert other.fingerprint == usual.fingerprint
    torch.testing.assert_close(everything(other), everything(usual))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b",", b";").replace(b"\n", b"\r\n"),
        lambda text: b"CelebA labels\n\n" + text.replace(b",", b" , ") + b",,,\n",
        lambda text: b"\n".join(b'"' + line.replace(b",", b'","') + b'"' for line in text.splitlines()),
        lambda text: (
            b"\n".join(b",".join(line.split(b",")[::-1]) for line in text.splitlines())
            if b"Male" in text
            else text
        ),
    ],
    ids=["semicolons and a mark", "title and spaces", "quotes", "column order"],
)
def test_lists_saved_by_a_spreadsheet_read_the_same(resave, tmp_path):
    for path in miniature.write_celeba(tmp_path, "kaggle").glob("*.csv"):
        path.write_bytes(resave(path.read_bytes()))
    assert CelebA(root=str(tmp_path)).fingerprint == CelebA().fingerprint


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "<!DOCTYPE html><html>Quota exceeded", "is a web page"),
        (lambda text: text[:-30], "the line of 000120.jpg should have 40"),
        (lambda text: "", "has no line with the names"),
    ],
)
def test_a_broken_list_is_named(change, message, tmp_path):
    path = miniature.write_celeba(tmp_path) / "list_attr_celeba.txt"
    path.write_text(change(path.read_text()))
    with pytest.raises(FairbenchError, match=message):
        CelebA(root=str(tmp_path)).load()


def test_other_attributes_can_be_target_and_sensitive():
    assert torch.equal(CelebA(target="Young").splits.test.y, 1 - CelebA().splits.test.y)
    assert UTKFace(sensitive="race").splits.train.s.unique().tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(FairbenchError, match="Did you mean 'Smiling'"):
        CelebA(target="smiling").load()


def test_a_partial_celeba_keeps_the_official_partition(tmp_path):
    for path in sorted((miniature.write_celeba(tmp_path) / "img_align_celeba").iterdir())[40:]:
        path.unlink()
    facts = CelebA(root=str(tmp_path)).provenance()
    assert [facts[key] for key in ("train_rows", "val_rows", "test_rows", "full_rows")] == [24, 8, 8, 202_599]


def test_utkface_skips_malformed_names_counts_no_file_twice_and_keeps_copies_together(tmp_path):
    folder = miniature.write_utkface(tmp_path)
    for path in list(folder.iterdir()):
        shutil.copy(path, path.with_name(path.name.replace("_2017", "_2018")))
    shutil.copytree(folder, folder.parent / "utkface_aligned_cropped" / "UTKFace")
    shutil.copytree(folder, folder.parent / "crop_part1")
    miniature.save_picture(folder / "61_1_20170109142408075.jpg.chip.jpg", 0, 0, 0)
    data = UTKFace(root=str(tmp_path))
    contents = [{data.decoded.hashes[row] for row in split.rows} for split in parts_of(data)]
    assert len(everything(data)[0]) == 240
    assert sum(map(len, contents)) == 120
    assert data.provenance()["skipped"] == "1 with a malformed name"
    assert torch.equal(data.splits.test.rows, UTKFace(root=str(tmp_path), seed=1).splits.test.rows)


def test_unreadable_files_are_skipped_and_other_formats_are_read(tmp_path):
    cats = miniature.write_dogs_cats(tmp_path, "microsoft") / "PetImages" / "Cat"
    (cats / "0.jpg").write_bytes(b"")
    (cats / "2.jpg").write_bytes((cats / "2.jpg").read_bytes()[:700])
    Image.open(cats / "4.jpg").convert("P").save(cats / "4.jpg", "GIF")
    Image.open(cats / "6.jpg").convert("CMYK").save(cats / "6.jpg", "JPEG")
    shutil.copy(cats / "8.jpg", cats / "999.jpg")
    (cats / "Thumbs.db").write_bytes(b"x")
    data = DogsCats(root=str(tmp_path))
    x, y, _ = everything(data)
    assert data.provenance()["skipped"] == "1 without one fur colour, 2 unreadable"
    assert torch.equal(x[:, 0].mean((1, 2)) > 0, y.bool())


def test_files_are_decoded_once_and_again_when_they_change(tmp_path, monkeypatch):
    path = next(miniature.write_utkface(tmp_path).iterdir())
    before = UTKFace(root=str(tmp_path)).fingerprint
    with monkeypatch.context() as patch:
        patch.delattr(decoding, "decode_file")
        assert UTKFace(root=str(tmp_path)).fingerprint == before
    miniature.save_picture(path, 0, 0, 999)
    assert UTKFace(root=str(tmp_path)).fingerprint != before


@pytest.mark.parametrize("suffix", [".u8", ".json"])
def test_a_cache_that_is_cut_off_is_made_again(suffix, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRBENCH_CACHE", str(tmp_path))
    pixels = np.array(UTKFace().decoded.pixels)
    (path,) = tmp_path.glob(f"*{suffix}")
    path.write_bytes(path.read_bytes()[: 3 * 64 * 64 if suffix == ".u8" else 20])
    np.testing.assert_array_equal(UTKFace().decoded.pixels, pixels)


def test_deep_and_transparent_images_decode_as_a_viewer_shows_them(tmp_path):
    grey = np.repeat([[0, 255], [255, 102]], 4, 0).repeat(4, 1).astype(np.uint8)
    ink = np.stack([0 * grey] * 3 + [255 - grey], -1)
    palette = Image.fromarray((grey == 255).astype(np.uint8) + 2 * (grey == 102).astype(np.uint8), "P")
    palette.putpalette([0] * 6 + [102] * 3)
    palette.info["transparency"] = 1
    images = {
        "deep.png": Image.fromarray(grey.astype(np.uint16) * 257),
        "float.tif": Image.fromarray(grey.astype(np.float32) / 255),
        "ink.png": Image.fromarray(ink),
        "grey-ink.png": Image.fromarray(ink[..., 2:]),
        "palette.png": palette,
    }
    for name, image in images.items():
        image.save(tmp_path / name)
    for pixels in decoding.decode([str(tmp_path / name) for name in images], 8).pixels:
        np.testing.assert_array_equal(pixels, np.stack([grey] * 3, -1))


def test_celeba_takes_the_centre_square(tmp_path):
    pixels = np.zeros((96, 32, 3), np.uint8)
    pixels[28:68] = 255
    Image.fromarray(pixels).save(tmp_path / "tall.png")
    assert decoding.decode([str(tmp_path / "tall.png")], 16, crop=True).pixels.min() == 255


def test_augmentation_only_flips_and_shifts():
    x = torch.zeros(200, 16, 16, 3, dtype=torch.uint8)
    x[:, 8, 4] = torch.tensor([1, 2, 3], dtype=torch.uint8)
    moved = DogsCats(image_size=16, shift=1 / 16).augment(x, torch.Generator().manual_seed(0))
    assert moved.sum((1, 2)).tolist() == [[1, 2, 3]] * 200
    _, rows, columns = moved[..., 0].nonzero().T
    assert (set(rows.tolist()), set(columns.tolist())) == ({7, 8, 9}, {3, 4, 5, 10, 11, 12})


def test_colored_mnist_is_biased_in_training_only(tmp_path):
    miniature.write_mnist(tmp_path, 12000, 1000)
    splits = ColoredMNIST(root=str(tmp_path)).splits
    own = [(split.y == split.s).float().mean() for split in (splits.train, splits.val, splits.test)]
    assert own == pytest.approx([0.7, 0.1, 0.1], abs=0.025)
    noise = splits.train.store.amax((1, 2)).numpy() / 255 - PALETTE[splits.train.s]
    assert noise[splits.train.s == 2].std() == pytest.approx(0.05, abs=0.004)
    assert torch.equal(ColoredMNIST(root=str(tmp_path), seed=1).splits.test.store, splits.test.store)


def test_mnist_reads_unpacked_files_and_names_a_cut_one(tmp_path):
    raw = tmp_path / "MNIST" / "raw"
    raw.mkdir(parents=True)
    for path in list(miniature.write_mnist(tmp_path).iterdir()):
        (raw / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    shutil.rmtree(tmp_path / "mnist")
    assert ColoredMNIST(root=str(tmp_path)).fingerprint == ColoredMNIST().fingerprint
    cut = raw / "t10k-images-idx3-ubyte"
    cut.write_bytes(cut.read_bytes()[:-9])
    with pytest.raises(FairbenchError, match="t10k-images-idx3-ubyte is not a whole MNIST file"):
        ColoredMNIST(root=str(tmp_path)).load()
