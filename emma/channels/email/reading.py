"""From a verified mail to a message: its text in whatever character set, its quotations and its attachments."""

import base64
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from typing import Any

from msgspec.structs import replace

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.channels.email.quotes import html_as_text, names_an_author, split_quotes
from emma.channels.email.sender import Head, Sender
from emma.channels.email.sending import Heading, thread_of
from emma.channels.email.settings import NAME
from emma.channels.files import MAX_DOCUMENT_CHARACTERS, cannot_read, is_document
from emma.channels.messages import Chat, Incoming, RemoteFile, StoredPhrase
from emma.identity.authority import Claim
from emma.models.messages import Attachment
from emma.models.transcription.audio import is_audio
from emma.text.languages import language_named

MAX_FILES = 20
MAX_BOUNDARIES = 2000
MAX_DEPTH = 12
MAX_PARAMETERS = 50
MAX_HEADER_LENGTH = 4000
MAX_MIME_HEADER = 8000
LARGEST_LOGO = 20_000

MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
ENCODED_WORD = r"=\?[!->@-~]+\?[bqBQ]\?[ ->@-~]*\?="
ENCODED_WORDS = re.compile(rf"{ENCODED_WORD}(\s*{ENCODED_WORD})*")  # A character may be split between two.
ANSWER = re.compile(r"(re|sv|aw|回覆|回复|答复|ตอบกลับ) ?[:：]", re.IGNORECASE)
FORWARD = re.compile(r"(fwd?|vs|vb|wg|tr|rv|轉寄|转发|転送|ส่งต่อ) ?[:：]", re.IGNORECASE)
IMAGES = {"image/jpeg", "image/png", "image/gif", "image/webp"}
STATIONERY = re.compile(r"application/(x-)?(pkcs7-signature|pgp-signature|pgp-keys)")

# Mail programs name the standard set, and write its vendor's larger one.
SUPERSETS = {
    "us-ascii": "utf-8",
    "iso-8859-1": "cp1252",
    "iso-2022-jp": "iso2022_jp_ext",
    "shift_jis": "cp932",
    "windows-31j": "cp932",
    "big5": "cp950",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "tis-620": "cp874",
    "windows-874": "cp874",
}


class MailPart(Message):
    """Refuses, as it is parsed, the shapes on which the parser's time would grow faster than the mail."""

    depth = 0

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > MAX_DEPTH:
            raise Invalid(Phrase("Its parts are nested too deeply."))
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        if name.lower().startswith("content-") and (value.count(";") > MAX_PARAMETERS or len(value) > MAX_MIME_HEADER):
            raise Invalid(Phrase("One of its headers is too long."))
        super().set_raw(name, value.encode(errors="surrogateescape").decode(errors="replace"))


def read_mail(raw: bytes, head: Head, sender: Sender) -> Incoming:
    """Translates a verified mail into a message. Run it in the worker."""
    try:
        if raw.count(b"\n--") + raw.count(b"\r--") > MAX_BOUNDARIES:
            raise Invalid(Phrase("It has too many parts."))
        return _with_content(_envelope(head, sender), header_text(head["subject"]), message_from_bytes(raw, MailPart))
    except Invalid as error:
        return unreadable(head, sender, error.phrase)
    except (ValueError, TypeError):  # The library's, on parameters with a broken character set or numbering
        return unreadable(head, sender, Phrase("One of its headers is malformed."))


def unreadable(head: Head, sender: Sender, cause: str | Phrase) -> Incoming:
    return replace(
        _envelope(head, sender), answer=StoredPhrase.of(Phrase("Sorry, I can't read that mail. {cause}", cause=cause))
    )


def _envelope(head: Head, sender: Sender) -> Incoming:
    references = MESSAGE_ID.findall(head["references"]) or MESSAGE_ID.findall(head["in-reply-to"])[:1]
    references += MESSAGE_ID.findall(head["message-id"])[:1]
    route = Heading.answering(header_text(head["subject"]), references).route
    chat = Chat(NAME, Claim(sender.account), thread_of(references, sender.mail_id), route)
    hint = language_named(head["content-language"]) or language_named(head["accept-language"])
    return Incoming(sender.mail_id, chat, language_hint=hint or "")


def _with_content(incoming: Incoming, subject: str, mail: Message) -> Incoming:
    texts: list[str] = []
    others: list[Attachment] = []
    files: list[RemoteFile] = []
    for part, is_forwarded in _parts(mail, is_forwarded=False):
        kind, name = part.get_content_type(), header_text(part.get_filename(""))
        if part.is_multipart():
            about = (f"{field}: {header_text(str(part.get_payload(0)[field]))}" for field in ("From", "Subject"))  # type: ignore[index]
            others.append(Attachment("forwarded mail", "\n".join(about)))
        elif kind in ("text/plain", "text/html") and not name and part.get_content_disposition() != "attachment":
            if is_forwarded:
                others.append(Attachment("forwarded text", _body_text(part)))
            else:
                texts.append(_body_text(part))
        elif kind in IMAGES:
            if len(content := _content(part)) > LARGEST_LOGO or not part["content-id"]:
                files.append(_file(name or "photo", content, kind))
        elif STATIONERY.fullmatch(kind):
            continue
        elif is_audio(name, kind):
            files.append(replace(_file(name or "voice note", _content(part)), is_recording=True))
        elif is_document(name) or kind.startswith("text/"):
            charset = kind.startswith("text/") and part.get_content_charset()
            files.append(
                _file(name or "text", _decoded(_content(part), charset).encode() if charset else _content(part))
            )
        else:
            return replace(
                incoming, answer=cannot_read(Phrase("the attachment `{name}`", name=name.replace("`", "") or kind))
            )
    if len(files) > MAX_FILES:
        raise Invalid(Phrase("It has more than {most} attachments.", most=MAX_FILES))
    _check_length(sum(map(len, texts)) + sum(len(other.text) for other in others))
    own, quoted = split_quotes("\n\n".join(texts))
    if quoted:
        others.insert(0, Attachment("quoted text", quoted))
    is_passed_on = FORWARD.match(subject) or (names_an_author(quoted) and not ANSWER.match(subject))
    # With words of their own beside it, a recording is what the sender asks about, and could be anyone's.
    if not (own or is_passed_on or len(others) > bool(quoted)):
        files = [replace(file, is_own_voice=file.is_recording) for file in files]
    words = _words(subject, own)
    if memos := [file.name.rpartition(".")[0] for file in files if file.is_own_voice]:
        # A recorder's app adds the file's name as the subject, and a signature. Either would spoil a spoken request.
        is_quoting = names_an_author(quoted) or re.search("(?m)^>", quoted)
        words, others = "" if words in memos else words, others if is_quoting else []
    if not (words or others or files):
        raise Invalid(Phrase("It is empty."))
    return replace(incoming, text=words, attachments=tuple(others), files=tuple(files))


def _check_length(length: int) -> None:
    if length > MAX_DOCUMENT_CHARACTERS:
        raise Invalid(Phrase("It is longer than {most:,} characters.", most=MAX_DOCUMENT_CHARACTERS))


def _words(subject: str, body: str) -> str:
    """Joins the subject and the body so that a command in either comes first."""
    if body.startswith("/") or ANSWER.match(subject) or FORWARD.match(subject):
        return body
    return f"{subject}\n\n{body}".strip()


def _parts(part: Message, *, is_forwarded: bool) -> Iterator[tuple[Message, bool]]:
    """Yields a mail's leaves: one of each set of alternatives, and a forwarded mail's holder before its own."""
    if not part.is_multipart():
        yield part, is_forwarded
        return
    children: list[Message] = part.get_payload()  # type: ignore[assignment]
    if part.get_content_maintype() == "message" and children:
        yield part, True
        is_forwarded = True
    if part.get_content_subtype() == "alternative":
        # A multipart alternative may hold attachments that the plain one lacks.
        mixed = [child for child in children if child.is_multipart()]
        plain = [child for child in children if child.get_content_type() == "text/plain" and _content(child).strip()]
        children = (mixed or plain or children[::-1])[:1]
    for child in children:
        yield from _parts(child, is_forwarded=is_forwarded)


def _body_text(part: Message) -> str:
    text = _decoded(_content(part), part.get_content_charset("utf-8")).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        return html_as_text(text)
    _check_length(len(text))
    if str(part.get_param("format")).lower() != "flowed":
        return text
    # RFC 3676: a line that ends in a space goes on in the next.
    gap = "" if str(part.get_param("delsp")).lower() == "yes" else " "
    return re.sub(r"(?m)^(?!>|-- $)(.*) \n(?!>) ?", rf"\1{gap}", text)


def _content(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _file(name: str, content: bytes, image_type: str | None = None) -> RemoteFile:
    """Returns an attachment with its content as its id, so it is stored unopened until the sender is known."""
    return RemoteFile(base64.b64encode(content).decode(), name, image_type)


def _decoded(content: bytes, charset: str) -> str:
    try:
        codec = codecs.lookup(SUPERSETS.get(charset, charset)).name
        if codec == "punycode":  # Python has it for domain names, and it takes quadratic time.
            raise LookupError(codec)
        text = content.decode(codec, errors="replace")
    except (LookupError, ValueError):
        raise Invalid(Phrase("Its character set is one that I don't know. Send it as UTF-8.")) from None
    return text.encode(errors="replace").decode().replace("\0", "").removeprefix("\ufeff")


def header_text(value: str) -> str:
    def decoded(words: re.Match[str]) -> str:
        with suppress(HeaderParseError, Invalid):
            return "".join(_decoded(piece, charset or "utf-8") for piece, charset in decode_header(words[0]))
        return words[0]

    return " ".join(ENCODED_WORDS.sub(decoded, value[:MAX_HEADER_LENGTH].encode(errors="replace").decode()).split())
