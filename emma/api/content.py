"""What OpenAI's two APIs spell alike: a message's content, function tools and sampling."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from emma.base.errors import Invalid
from emma.features.attachments.reading import UnreadFile
from emma.models.messages import Message, Role

MAX_TEXT_LENGTH = 1_000_000
MAX_MESSAGES = 10_000

LongText = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
ImageUrl = Annotated[str, Field(pattern=r"^(https?://|data:image/)")]
Penalty = Annotated[float, Field(ge=-2, le=2)]
TokenLimit = Annotated[int, Field(ge=1, le=10_000_000)]


class TextPart(BaseModel):
    type: Literal["text", "input_text", "output_text"]
    text: LongText


class ImageLocation(BaseModel):
    url: ImageUrl


class ImagePart(BaseModel):
    type: Literal["image_url", "input_image"]
    image_url: ImageUrl | ImageLocation


class FileContent(BaseModel):
    filename: Annotated[str, Field(max_length=255)] = "file"
    file_data: str | None = None  # Base64, or a `data:` URL


class FilePart(BaseModel):
    type: Literal["file"]
    file: FileContent = FileContent()


class InputFilePart(FileContent):
    type: Literal["input_file"]


Part = Annotated[TextPart | ImagePart | FilePart | InputFilePart, Field(discriminator="type")]
Parts = Annotated[list[Part], Field(max_length=1000)]
Content = Annotated[LongText | Parts, Field(union_mode="left_to_right")]


class Function(BaseModel):
    """A tool that the client runs itself."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Sampling(BaseModel):
    """The options that are passed on to the model server as they are."""

    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None


def message_of(role: Role, content: Content | None, **fields: Any) -> Message:
    if not isinstance(content, list):
        return Message(role, content or "", **fields)
    text = "\n".join(part.text for part in content if isinstance(part, TextPart))
    locations = (part.image_url for part in content if isinstance(part, ImagePart))
    images = tuple(url if isinstance(url, str) else url.url for url in locations)
    files = (part.file if isinstance(part, FilePart) else part for part in content)
    unread = tuple(_unread(file) for file in files if isinstance(file, FileContent))
    if unread and role != "user":
        raise Invalid("Only a user's message can hold a file.")
    return Message(role, text, images, attachments=unread, **fields)


def split_messages(messages: list[Message]) -> tuple[str, list[Message], list[Message]]:
    """Returns a client's instructions, its history up to the last reply, and what has been said since."""
    instructions = "\n\n".join(message.text for message in messages if message.role == "system")
    spoken = [message for message in messages if message.role != "system"]
    end = max((index + 1 for index, message in enumerate(spoken) if message.role == "assistant"), default=0)
    return instructions, spoken[:end], spoken[end:]


def require_content(messages: list[Message], param: str, code: str | None = None) -> None:
    if not any(m.role == "tool" or m.text.strip() or m.images or m.attachments for m in messages):
        raise Invalid(f"{param}: there is nothing to answer. Send a message with content.", param=param, code=code)


def _unread(file: FileContent) -> UnreadFile:
    if file.file_data is None:
        raise Invalid("A 'file' part needs its content in file_data. Emma keeps no uploads, and fetches no address.")
    return UnreadFile(file.filename, "", file.file_data)
