import io
import random

import pytest
from PIL import Image, PngImagePlugin

from emma.text.documents.pictures import SHOWN_PIXELS, if_ready, prepared
from tests.pictures import CAMERA, data_url, photo, picture, pictures_in, saved


def showing(*contents, text="What is this?"):
    images = [{"type": "image_url", "image_url": {"url": data_url(content)}} for content in contents]
    return {"role": "user", "content": [{"type": "text", "text": text}, *images]}


def as_shown(content):
    (shown,) = pictures_in(if_ready(content) or prepared(content))
    return shown, Image.open(io.BytesIO(shown))


def assert_upright_and_bare(content):
    image = Image.open(io.BytesIO(content))
    red, _, blue = image.getpixel((image.width // 2, 2))
    assert image.height > image.width and red > 200 > blue
    assert not image.getexif() and CAMERA.encode() not in content


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "AVIF", "WEBP", "PNG", "TIFF"])
def test_a_photo_is_turned_upright_and_loses_its_place(kind):
    assert CAMERA.encode() in photo(kind)
    assert_upright_and_bare(as_shown(photo(kind))[0])


def with_text_chunk():
    (info := PngImagePlugin.PngInfo()).add_text("Location", CAMERA)
    return picture("PNG", pnginfo=info)


@pytest.mark.parametrize(
    "content",
    [
        picture(xmp=CAMERA.encode()),
        picture(comment=CAMERA),
        picture() + CAMERA.encode(),
        picture() + CAMERA.encode() + b"\xff\xd9",
        picture("PNG") + CAMERA.encode(),
        picture("GIF", comment=CAMERA),
        with_text_chunk(),
    ],
    ids=range(7),
)
def test_nothing_but_pixels_is_kept_wherever_it_stands(content):
    assert CAMERA.encode() in content and CAMERA.encode() not in as_shown(content)[0]


def test_what_was_prepared_needs_no_second_job_and_a_long_screenshot_keeps_its_width():
    for content in (photo(size=(3000, 2000)), picture("PNG", size=(700, 4000)), picture("GIF")):
        shown, image = as_shown(content)
        assert if_ready(shown) and image.width * image.height <= SHOWN_PIXELS
    assert as_shown(picture("PNG", size=(700, 4000)))[1].width > 600


def test_transparency_and_deep_greys_stay_legible():
    for ink, paper in (("black", (255, 255, 255)), ("white", (0, 0, 0))):
        drawing = Image.new("RGBA", (8, 8))
        drawing.paste(ink, (0, 0, 4, 4))
        assert as_shown(saved(drawing, "PNG"))[1].getpixel((7, 7)) == paper
    assert 120 < as_shown(saved(Image.new("I;16", (8, 8), 32_000), "TIFF"))[1].getpixel((4, 4)) < 130


def test_a_camera_file_is_shrunk_for_the_model_and_for_the_store(alice, model):
    noise = Image.frombytes("RGB", (4000, 3000), random.Random(0).randbytes(36_000_000))
    content = photo(image=noise, quality=99, subsampling=0)
    content = content if len(content) < 20_000_000 else photo(image=noise, quality=97, subsampling=0)
    assert len(content) > 12 << 20
    model.behave = lambda body: "A wall."
    alice.say([showing(content)], headers={"X-Hermes-Session-Id": "s"})
    (shown,) = pictures_in(model.last_prompt)
    assert_upright_and_bare(shown)
    assert len(shown) < 2 << 20
    assert pictures_in(alice.world.admin("data.export", name="Alice")) == [shown]


def test_a_small_clean_picture_starts_no_process_and_a_resent_photo_is_stripped_too(alice, model):
    model.behave = lambda body: "Red."
    alice.say([showing(picture(), picture("PNG"))])
    assert pictures_in(model.last_prompt) == [picture(), picture("PNG")]
    assert not alice.world.services.worker._processes

    earlier = [showing(photo("HEIF"), b"broken"), {"role": "assistant", "content": "A flag."}]
    alice.say([*earlier, {"role": "user", "content": "Whose?"}])
    assert_upright_and_bare(*pictures_in(model.last_prompt))
    assert "can't read that picture" in model.last_prompt


def test_a_picture_that_cannot_be_read_is_refused_with_the_cause(alice, model):
    for content, cause in [
        (b"<svg/>", "not a JPEG"),
        (photo(size=(640, 480))[:-900], "damaged"),
        (saved(Image.new("1", (12_000, 12_000)), "PNG"), "million pixels"),
    ]:
        response = alice.complete([showing(content)])
        assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert not model.requests
