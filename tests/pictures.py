"""Real pictures, as cameras and screens make them."""

import base64
import io
import re

import pillow_heif
from PIL import ExifTags, Image

pillow_heif.register_heif_opener()

CAMERA = "Kodachromatic"


def picture(kind="JPEG", colour="red", size=(16, 8), **options):
    """A small one that holds pixels alone, so it reaches the model byte for byte."""
    return saved(Image.new("RGB", size, colour), kind, **options)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def photo(kind="JPEG", size=(64, 32), image=None, **options):
    """Taken with the phone upright: it is stored on its side, with its place. Shown right, its top is red."""
    image = image or Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, image.width // 2, image.height))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, CAMERA
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSLatitude: (59.0, 54.0, 41.0)}
    return saved(image, kind, exif=exif.tobytes(), **options)


def data_url(content, kind="image/jpeg"):
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def pictures_in(prompt):
    return [base64.b64decode(data) for data in re.findall(r"data:image/(?:jpeg|png);base64,([\w+/=]+)", prompt)]
