"""An e-mail as its reader sees it: who sent it, its text, and the text of each attachment."""

from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import cast

from deepnode.documents.encoding import decoded
from deepnode.documents.errors import UnreadableError
from deepnode.documents.marks import not_shown
from deepnode.documents.web_pages import visible_text

ReadFile = Callable[[bytes, str, str], str]
"""Takes a file's bytes, its name and its charset. Raises an UnreadableError."""

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")


def email_text(content: bytes, read_file: ReadFile) -> str:
    message = message_from_bytes(content, policy=policy.default)
    if not message.keys():
        raise UnreadableError("it is not an e-mail, or is damaged. Save it from the mail program again")
    return "\n\n".join(filter(None, _whole(message, read_file)))


def _whole(message: EmailMessage, read_file: ReadFile) -> Iterator[str]:
    yield "\n".join(f"{name}: {value}" for name in _HEADERS for value in _values(message, name))
    yield from _shown(message, read_file)


def _values(message: EmailMessage, header: str) -> list[str]:
    try:
        return [str(value) for value in message.get_all(header, ())]
    except Exception:  # The parser has errors of many kinds for a malformed address.
        written = (value for name, value in message.raw_items() if name.lower() == header.lower())
        return [value.encode(errors="surrogateescape").decode(errors="replace") for value in written]


def _shown(part: EmailMessage, read_file: ReadFile) -> Iterator[str]:
    kind, inner = part.get_content_type(), cast(list[EmailMessage], part.get_payload() if part.is_multipart() else [])
    if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        yield not_shown("Encrypted or sealed part")
    elif kind == "multipart/alternative" and inner:
        # They come in the order of preference, the best last. An invitation is not the message's text.
        yield from _shown(next(filter(_has_text, reversed(inner)), inner[-1]), read_file)
    elif kind in ("message/rfc822", "message/global") and inner:
        yield "[Attached e-mail]"
        yield from _whole(_unpacked(inner[0], part.get("Content-Transfer-Encoding", "")), read_file)
    elif inner:
        for each in inner:
            yield from _shown(each, read_file)
    else:
        yield _leaf(part, read_file)


def _unpacked(attached: EmailMessage, transfer_encoding: str) -> EmailMessage:
    """The standard forbids base64 here, so the parser leaves it as the body of an e-mail without headers."""
    if transfer_encoding.strip().lower() != "base64" or attached.keys():
        return attached
    attached["Content-Transfer-Encoding"] = "base64"
    return message_from_bytes(cast(bytes, attached.get_payload(decode=True)), policy=policy.default)


def _has_text(part: EmailMessage) -> bool:
    return any(each.get_content_type() in ("text/plain", "text/html") and each.get_payload() for each in part.walk())


def _leaf(part: EmailMessage, read_file: ReadFile) -> str:
    content, charset = cast(bytes, part.get_payload(decode=True) or b""), part.get_content_charset("")
    if charset == "us-ascii" and not content.isascii():
        charset = ""  # Many programs declare it whatever they send.
    kind, name = part.get_content_type(), " ".join(part.get_filename("").split())
    if not name and kind.startswith(("text/", "multipart/")) and (body := decoded(content, charset)):
        return body._replace(text=visible_text(body.text) if kind == "text/html" else body.text.strip()).with_note()
    if kind.startswith("image/"):
        return not_shown("Picture", name)
    try:
        return f"[Attachment: {name or kind}]\n{read_file(content, name, charset).strip()}"
    except UnreadableError as error:
        return not_shown("Attachment", f"{name or kind}, as {str(error).partition('. ')[0]}")
