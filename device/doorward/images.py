"""Image files and folders of them."""

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from doorward.errors import InputError
from doorward.traits import Frame, Trait

ImageLike = str | os.PathLike[str] | Image.Image | NDArray[Any]

COLOUR_WEIGHTS = np.array([0.2065, 0.587, 0.2065], np.float32)
"""Red and blue count alike, because an array does not say whether it is RGB, as Pillow's are, or BGR, as OpenCV's."""
FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"})
PIXEL_LIMIT = 70_000_000
"""Above the largest camera made for the Pi, which has 64 million."""
SENSOR_DEPTHS = (8, 10, 12, 14, 16)
"""Bits that a 16-bit file really uses: raw captures leave the top ones empty."""
HOT_PIXELS = 1e-4
PLANES, SEPARATE_PLANES = ExifTags.Base.PlanarConfiguration, 2
"""A TIFF's tag, and the value with which OpenCV garbles 16-bit colour."""
ORIENTATIONS = {
    2: (0, True),
    3: (2, False),
    4: (2, True),
    5: (1, True),
    6: (3, False),
    7: (3, True),
    8: (1, False),
}
"""For each EXIF orientation: quarter turns, and whether to mirror first.

Pillow's `exif_transpose` is not used because it rewrites the EXIF, and fails on any odd tag.
"""
DEEPEST = 6
FILES_LIMIT = 100
"""Images of one trait, for one person or attempt."""


def read_image(path: Path) -> Frame:
    """The image in a file: upright, grey, 8 bits."""
    try:
        # Given a path and not an open file, Pillow maps a TIFF into memory and garbles a rotated one.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            Image.open(file, formats=FORMATS) as image,
        ):
            if image.width * image.height > PIXEL_LIMIT:
                raise Image.DecompressionBombError
            if image.mode == "F":
                raise ValueError("its pixels are floating point; save it with 8 or 16 bits")
            deep_colour = _is_deep_colour(image)
            if deep_colour and image.format == "TIFF" and image.getexif().get(PLANES) == SEPARATE_PLANES:
                raise ValueError("its 16-bit colours lie in separate planes; save it as grey, or interleaved")
            pixels = np.asarray(
                image if image.mode == "L" or image.mode.startswith("I") else image.convert("L")
            )
            if deep_colour:
                pixels = _deep_greys(path)
            pixels = _upright(pixels, image)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {PIXEL_LIMIT:,} pixels") from None
    except UnidentifiedImageError:
        cause = "not a PNG, JPEG, BMP or TIFF image" if path.stat().st_size else "the file is empty"
        raise InputError(f"{path}: {cause}") from None
    # Pillow's decoders raise nearly anything on a damaged file.
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"damaged or unsupported image ({error})"
        raise InputError(f"{path}: {cause}") from None
    return _eight_bits(pixels)


def as_frame(image: ImageLike) -> Frame:
    """From a file's path, a Pillow image, or an array as OpenCV or NumPy gives it: grey or colour, of any depth."""
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if isinstance(image, Image.Image):
        image = _pillow_pixels(image)
    if not isinstance(image, np.ndarray):
        cause = ", which is what cv2.imread gives for a file that it cannot read" if image is None else ""
        raise InputError(
            f"an image must be a path, a Pillow image or a NumPy array, not {type(image).__name__}{cause}"
        )
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] <= 4)) or not image.size:
        raise InputError(f"an image's shape must be rows by columns, with 1 to 4 channels, not {image.shape}")
    if image.shape[0] * image.shape[1] > PIXEL_LIMIT:
        raise InputError(f"the image is over the limit of {PIXEL_LIMIT:,} pixels")
    if image.dtype.kind not in "uif":
        raise InputError(f"an image's pixels must be whole or floating-point numbers, not {image.dtype}")
    if image.dtype.kind == "i" and image.min() < 0:
        raise InputError(f"an image's pixels cannot be negative, and the lowest is {image.min()}")
    if image.ndim == 3:
        image = image[..., : 3 if image.shape[2] >= 3 else 1]  # Without alpha.
    pixels = _eight_bits(image)
    if pixels.ndim == 3:
        return pixels[..., 0] if pixels.shape[2] == 1 else np.rint(pixels @ COLOUR_WEIGHTS).astype(np.uint8)
    return pixels


def _pillow_pixels(image: Image.Image) -> NDArray[Any]:
    try:
        image.load()
        grey = image.getchannel("L") if image.mode == "LAB" else image
        return _upright(np.asarray(grey if grey.mode[0] in "IF" else grey.convert("L")), image)
    # Pillow reads the file only now, and raises nearly anything if it is damaged or closed.
    except Exception as error:
        raise InputError(f"the Pillow image cannot be read: {str(error) or 'its file is closed'}") from None


def _upright(pixels: NDArray[Any], image: Image.Image) -> NDArray[Any]:
    """The pixels of a loaded image, turned as its EXIF orientation says."""
    if (orientation := image.getexif().get(ExifTags.Base.Orientation)) not in ORIENTATIONS:
        return pixels
    turns, mirrored = ORIENTATIONS[orientation]
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, turns))


def _eight_bits(pixels: NDArray[Any]) -> Frame:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f":
        low, high = pixels.min(), pixels.max()
        if not 0 <= low <= high <= 255:
            raise InputError(
                f"floating-point pixels must run from 0 to 1, or to 255, not from {low:g} to {high:g}"
            )
        return np.asarray(np.rint(pixels * np.float32(255 if high <= 1 else 1)), np.uint8)
    bright = min(np.quantile(pixels, 1 - HOT_PIXELS), 0xFFFF)
    depth = next(bits for bits in SENSOR_DEPTHS if bright < 1 << bits)
    return np.asarray((pixels.astype(np.int64) >> (depth - 8)).clip(0, 255), np.uint8)


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether a file that has not been loaded yet holds several channels of 16 bits each."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return len(image.getbands()) > 1 and 16 in image.tag_v2[TiffImagePlugin.BITSPERSAMPLE]
    return image.format == "PNG" and len(image.getbands()) > 1 and ";16" in str(image.tile[0][3])


def _deep_greys(path: Path) -> NDArray[np.uint16]:
    """Pillow keeps only the top byte of each colour, which leaves two bits of a 10-bit capture."""
    import cv2  # Here, because every command loads this module and few need OpenCV.

    flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    if (greys := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
        raise ValueError("its 16-bit colours cannot be read; save it as grey")
    return np.asarray(greys, np.uint16)


def to_png(image: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def from_png(data: bytes) -> Frame:
    return np.asarray(Image.open(io.BytesIO(data), formats=["PNG"]))


def image_files(folder: Path) -> list[Path]:
    """A folder's images in name order, without the files that desktops leave behind."""
    return [path for path in _visible(folder) if path.suffix.lower() in SUFFIXES and not path.is_dir()]


def subfolders(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.is_dir() and path.name != "__MACOSX"]


def nested_images(folder: Path, depth: int = DEEPEST) -> Iterator[Path]:
    """The images in a folder and in its subfolders, down to this depth."""
    yield from image_files(folder)
    for part in subfolders(folder) if depth else ():
        yield from nested_images(part, depth - 1)


def trait_files(folder: Path, trait: Trait) -> list[Path]:
    """The images in a person's or an attempt's `iris` or `palm` subfolder."""
    files = [file for part in subfolders(folder) if part.name.lower() == trait for file in image_files(part)]
    if not files:
        raise InputError(f"{folder / trait}: no PNG, JPEG, BMP or TIFF images")
    return limited(files)


def attempt_files(folder: Path, one_will_do: bool) -> dict[Trait, list[Path]]:
    """With `one_will_do`, as beside a card, the folder may lack one trait's subfolder."""
    present = {part.name.lower() for part in subfolders(folder)}
    traits = [trait for trait in Trait if trait in present] if one_will_do else []
    return {trait: trait_files(folder, trait) for trait in traits or Trait}


def limited(files: list[Path]) -> list[Path]:
    if len(files) > FILES_LIMIT:
        raise InputError(
            f"{files[0].parent}: {len(files)} images of one trait are over the limit of {FILES_LIMIT}"
        )
    return files


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
