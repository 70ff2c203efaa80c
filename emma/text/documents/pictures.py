"""Prepares a picture for a model: upright, no larger than it can use, and with nothing but its pixels.

A camera writes the place, the time and the owner into each file, and a model server has no need of them.
"""

import io
import math
import re
import struct
import warnings
from base64 import b64encode
from typing import TYPE_CHECKING

from emma.base.errors import Invalid
from emma.base.phrases import Phrase

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "GIF", "BMP", "TIFF")
PICTURE_SUFFIXES = (*(f".{name.lower()}" for name in FORMATS), ".jpg", ".heic", ".tif")
# By area, so that a long screenshot stays legible
SHOWN_PIXELS, SHOWN_SIDE = 2_100_000, 8000
SMALL_BYTES = 2 << 20
MAX_PIXELS = 110_000_000  # Once decoded. A larger JPEG is decoded at a fraction of its size.
JPEG_QUALITY = 85

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
JPEG_METADATA = re.compile(rb"\xff[\xe1-\xef\xfe]")
JPEG_SIZE = re.compile(rb"\xff[\xc0\xc2]\x00[\x0b\x11]\x08(.{4})", re.DOTALL)
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
PNG_PIXEL_CHUNKS = frozenset({b"IHDR", b"PLTE", b"IDAT", b"gAMA", b"cHRM", b"sRGB", b"pHYs", b"sBIT"})
MOST_PNG_CHUNKS = 300
PNG_WITH_ALPHA = (4, 6)


def if_ready(content: bytes) -> str | None:
    """Returns the `data:` URL of a small JPEG or PNG that holds pixels alone. It decodes none of them."""
    if len(content) <= SMALL_BYTES:
        for kind, size_if_bare in (("jpeg", _bare_jpeg_size), ("png", _bare_png_size)):
            if (size := size_if_bare(content)) and _fitted(*size) == size:
                return _data_url(kind, content)
    return None


def prepared(content: bytes) -> str:
    """Returns a picture's `data:` URL, as a JPEG or a PNG, which every model server reads. Run it in the worker."""
    import pillow_heif
    from PIL import Image, ImageOps, UnidentifiedImageError

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    Image.MAX_IMAGE_PIXELS = None  # Checked below, once a JPEG has been told how little of it is needed
    try:
        with warnings.catch_warnings(action="ignore"):  # They can quote the file.
            picture: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
            is_drawn, size = picture.format in ("PNG", "GIF", "BMP"), _fitted(*picture.size)
            picture.draft(None, size)
            if picture.width * picture.height > MAX_PIXELS:
                raise Invalid(Phrase("It has more than {most} million pixels.", most=MAX_PIXELS // 1000000))
            picture.load()  # A TIFF is turned as it loads, which changes its size.
            picture = _in_plain_colours(picture)
            picture = picture.resize(_fitted(*picture.size), Image.Resampling.LANCZOS, reducing_gap=2)
            picture = _on_a_background(ImageOps.exif_transpose(picture))
    except UnidentifiedImageError:
        raise Invalid(Phrase("It is not a JPEG, PNG, HEIC, AVIF, WebP, GIF, BMP or TIFF picture.")) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise Invalid(Phrase("It is damaged or incomplete.")) from None
    picture.info.clear()
    if is_drawn and len(lossless := _encoded(picture, "png")) <= SMALL_BYTES:
        return _data_url("png", lossless)
    return _data_url("jpeg", _encoded(picture, "jpeg"))


def _fitted(width: int, height: int) -> tuple[int, int]:
    scale = min(1, math.sqrt(SHOWN_PIXELS / (width * height or 1)), SHOWN_SIDE / max(width, height, 1))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _in_plain_colours(picture: "Image") -> "Image":
    if picture.mode.startswith("I;16"):  # Converting it would clip all but the darkest greys to white.
        picture = picture.convert("I").point(lambda grey: grey / 256)
    mode = "RGBA" if picture.has_transparency_data else "L" if picture.mode in ("1", "L", "I") else "RGB"
    return picture if picture.mode == mode else picture.convert(mode)


def _on_a_background(picture: "Image") -> "Image":
    """Fills what is transparent with white, or black behind a pale drawing. Servers would just drop the alpha."""
    from PIL import Image, ImageStat

    if picture.mode != "RGBA":
        return picture
    drawn = ImageStat.Stat(picture.convert("L"), picture.getchannel("A"))
    is_pale = drawn.count[0] and drawn.extrema[0][0] > 200
    background = Image.new("RGBA", picture.size, "black" if is_pale else "white")
    return Image.alpha_composite(background, picture).convert("RGB")


def _encoded(picture: "Image", kind: str) -> bytes:
    picture.save(file := io.BytesIO(), kind, quality=JPEG_QUALITY)
    return file.getvalue()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _bare_jpeg_size(content: bytes) -> tuple[int, int] | None:
    """Looks for markers anywhere: metadata can follow the pixels, and a phone appends a video after their end."""
    if not content.startswith(JPEG_START) or content.find(JPEG_END) != len(content) - len(JPEG_END):
        return None
    if JPEG_METADATA.search(content) or not (size := JPEG_SIZE.search(content)):
        return None
    height, width = struct.unpack(">HH", size[1])
    return width, height


def _bare_png_size(content: bytes) -> tuple[int, int] | None:
    if not content.startswith(PNG_START):
        return None
    at = 8
    for _ in range(MOST_PNG_CHUNKS):
        if content[at + 4 : at + 8] not in PNG_PIXEL_CHUNKS:
            break
        at += 12 + int.from_bytes(content[at : at + 4])
    if content[at + 4 : at + 8] != b"IEND" or at + 12 != len(content):
        return None
    width, height, _, colours = struct.unpack_from(">IIBB", content, len(PNG_START))
    return None if colours in PNG_WITH_ALPHA else (width, height)
