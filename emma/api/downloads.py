"""`/v1/downloads`: the caller's own files. The links themselves are served on the public port."""

from base64 import b64decode
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from emma.api.routing import TheHome, private_router
from emma.base.errors import EmmaError, Invalid
from emma.base.ids import new_id
from emma.base.levels import ClearanceName, Level
from emma.features.files.downloads import DEFAULT_LIFETIME, MAX_LIFETIME, Downloads, File
from emma.features.files.links import ID_LENGTH


class NewDownload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    filename: str
    text: str | None = None
    base64: str | None = None
    mode: Literal["private", "public"] = "private"
    expires_in: Annotated[float, Field(gt=0, le=MAX_LIFETIME, strict=True)] | None = None
    sensitivity: ClearanceName | None = None

    def content(self) -> str | bytes:
        if self.text is not None and self.base64 is None:
            return self.text
        if self.text is not None or self.base64 is None:
            raise Invalid("Send the file's content as either `text` or `base64`.", param="text")
        try:
            return b64decode("".join(self.base64.split()), validate=True)
        except ValueError:
            raise Invalid("base64 is not valid Base64.", param="base64") from None


class DownloadView(BaseModel):
    id: str
    url: str
    filename: str
    bytes: int
    mode: Literal["private", "public"]
    sensitivity: str
    created_at: float
    expires_at: float


class DownloadList(BaseModel):
    object: Literal["list"] = "list"
    data: list[DownloadView]


class RevokedDownload(BaseModel):
    id: str
    deleted: bool = True


def routes(downloads: Downloads) -> APIRouter:
    router = private_router()

    @router.post("/v1/downloads")
    async def create_download(body: NewDownload, home: TheHome) -> DownloadView:
        label = Level.of_label(body.sensitivity) if body.sensitivity else None
        lifetime = body.expires_in or DEFAULT_LIFETIME
        file = await downloads.add(home, new_id(ID_LENGTH), body.filename, body.content(), lifetime, label)
        if body.mode == "public":
            try:
                file = await downloads.publish(home, file.id)
            except EmmaError:
                await downloads.revoke(home, file.id)
                raise
        return _shown(file)

    @router.get("/v1/downloads")
    async def list_downloads(home: TheHome) -> DownloadList:
        return DownloadList(data=[_shown(file) for file in await downloads.listing(home)])

    @router.post("/v1/downloads/{download_id}/publish")
    async def publish_download(download_id: str, home: TheHome) -> DownloadView:
        """Gives a private file a public link, which expires when the file does."""
        return _shown(await downloads.publish(home, download_id))

    @router.delete("/v1/downloads/{download_id}")
    async def revoke_download(download_id: str, home: TheHome) -> RevokedDownload:
        await downloads.revoke(home, download_id)
        return RevokedDownload(id=download_id)

    return router


def _shown(file: File) -> DownloadView:
    return DownloadView(
        id=file.id,
        url=file.url,
        filename=file.filename,
        bytes=file.size,
        mode="public" if file.is_public else "private",
        sensitivity=str(file.label),
        created_at=file.created_at,
        expires_at=file.expires_at,
    )
