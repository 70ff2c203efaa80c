"""The voice notes and other recordings that come with a message."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from emma.base.errors import EmmaError, Invalid
from emma.base.phrases import Phrase
from emma.channels.channel import AnyChannel
from emma.channels.files import fetch_file
from emma.channels.messages import Incoming
from emma.identity.authority import Caller
from emma.models.messages import Attachment
from emma.models.transcription.transcriber import Recording, Transcriber
from emma.text.sentences import together
from emma.text.translations import Translator

LONGEST_SHOWN = 3000
SORRY = Phrase("Sorry, I can't transcribe that recording.")
NO_SPEECH = Phrase("I can't hear any speech in it.")


async def with_speech_heard(
    channel: AnyChannel, message: Incoming, transcriber: Transcriber, caller: Caller, say: Translator
) -> tuple[Incoming, list[str]]:
    """Returns the message with transcripts in its recordings' place, and those transcripts as they are to be shown.

    The sender's own voice note becomes their words, and any other recording is data.
    """
    text, attachments, shown = message.text, message.attachments, []
    for file in message.files:
        if not file.is_recording:
            continue
        with _apologising():
            transcriber.require_on()
        recording = Recording(file.name, await fetch_file(channel, file), caller.principal_id, caller.default_label)
        with _apologising():
            heard = " ".join((await transcriber.transcribe(recording)).text.split())
        if not (heard or message.text or len(message.files) > 1):
            raise Invalid(together(SORRY, NO_SPEECH))
        if heard and file.is_own_voice:
            # A command, or a request in plain words, is looked for at the start.
            text = "\n\n".join([text, heard] if text.startswith("/") else [heard, text]).strip()
        else:
            attachments += (Attachment(f"transcript of {file.name}", heard or "(No speech)"),)
        shown.append(
            f"> 🎤 {heard[:LONGEST_SHOWN]}{'…' * (len(heard) > LONGEST_SHOWN)}" if heard else f"🎤 {say(NO_SPEECH)}"
        )
    files = tuple(file for file in message.files if not file.is_recording)
    return replace(message, text=text, attachments=attachments, files=files), shown


@contextmanager
def _apologising() -> Iterator[None]:
    try:
        yield
    except EmmaError as error:
        error.phrase = together(SORRY, error.phrase)
        raise
