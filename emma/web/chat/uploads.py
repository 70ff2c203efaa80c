"""The photos, files and recordings that are sent from the chat."""

import base64
from collections.abc import Sequence

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.attachments.reading import UnreadFile
from emma.identity.authority import Caller
from emma.models.messages import Attachment, Message
from emma.models.transcription.transcriber import Recording, Transcriber
from emma.web.forms import Upload

LONGEST_NAME = 255


async def message_with(text: str, uploads: Sequence[Upload], transcriber: Transcriber, caller: Caller) -> Message:
    """Returns the person's message. A recording is data, like any file. The turn reads the others itself."""
    attachments: list[Attachment] = []
    for upload in uploads:
        name = upload.name[-LONGEST_NAME:]
        if upload.type.startswith("audio/"):
            attachments.append(Attachment(f"transcript of {name}", await speech_in(upload, transcriber, caller)))
        else:
            kind = "image/*" if upload.type.startswith("image/") and "svg" not in upload.type else ""
            attachments.append(UnreadFile(name, "", f"data:{kind};base64,{base64.b64encode(upload.content).decode()}"))
    return Message("user", text, attachments=tuple(attachments))


async def speech_in(upload: Upload, transcriber: Transcriber, caller: Caller) -> str:
    recording = Recording(upload.name, upload.content, caller.principal_id, caller.default_label)
    if heard := " ".join((await transcriber.transcribe(recording)).text.split()):
        return heard
    raise Invalid(Phrase("No speech could be heard in that recording."))
