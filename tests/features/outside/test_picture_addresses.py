"""A picture that is given by its address is fetched as a page is, and never by the model server."""

import base64
import io

from aiohttp import web
from PIL import Image

MAKE = 0x010F


def asking_about(url):
    parts = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": url}}]
    return [{"role": "user", "content": parts}]


def test_the_model_gets_a_public_pictures_pixels_alone(world, alice, internet):
    async def photo(request):
        saved, exif = io.BytesIO(), Image.Exif()
        exif[MAKE] = "Pinhole Works"
        Image.new("RGB", (40, 30), "red").save(saved, "JPEG", exif=exif)
        return web.Response(body=saved.getvalue())

    internet.pages["http://photos.example/cat.jpg"] = photo
    assert alice.complete(asking_about("http://photos.example/cat.jpg")).is_success
    (url,) = [part["image_url"]["url"] for part in world.model.requests[-1]["messages"][-1]["content"][1:]]
    shown = base64.b64decode(url.partition(",")[2])
    assert Image.open(io.BytesIO(shown)).size == (40, 30) and b"Pinhole" not in shown


def test_a_private_address_is_reached_by_nobody(world, alice, internet):
    async def onwards(request):
        return web.Response(status=302, headers={"Location": "http://intranet.example/camera.jpg"})

    internet.pages["http://photos.example/moved.jpg"], asked = onwards, len(world.model.requests)
    for url in ("http://intranet.example/camera.jpg", "http://photos.example/moved.jpg"):
        error = alice.complete(asking_about(url)).json()["error"]
        assert error["code"] == "invalid_image" and "public internet" in error["message"]
    assert (internet.private_requests, len(world.model.requests)) == ([], asked)


def test_a_dead_address_in_the_history_does_not_end_the_conversation(world, alice):
    history = [*asking_about("http://photos.example/gone.jpg"), {"role": "assistant", "content": "A cat"}]
    assert alice.complete([*history, {"role": "user", "content": "Thanks"}]).is_success
    assert "error 404" in world.model.last_prompt
