"""Splits a multipart form into its parts. Their text stays bytes, since a later part may name the charset."""

from dataclasses import dataclass

from deepnode import InputError, TooLargeError

_MOST_PARTS = 1000
_UNREADABLE = "The multipart form is incomplete, or does not have the boundary that its Content-Type names."


@dataclass(frozen=True)
class Part:
    name: bytes
    filename: bytes | None
    content_type: str
    content: bytes


class _Collector:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.is_complete = False
        self._headers: dict[bytes, bytes] = {}
        self._name, self._value, self._content = bytearray(), bytearray(), bytearray()

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._name += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def on_header_end(self) -> None:
        self._headers[bytes(self._name.lower())] = bytes(self._value)
        self._name, self._value = bytearray(), bytearray()

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._content += data[start:end]

    def on_part_end(self) -> None:
        from python_multipart.multipart import parse_options_header

        if len(self.parts) == _MOST_PARTS:
            raise TooLargeError(f"The form has more than {_MOST_PARTS:,} fields. Send fewer.")
        _, options = parse_options_header(self._headers.get(b"content-disposition"))
        if b"name" not in options:
            raise InputError("A part of the form has no name. Give it one in its Content-Disposition.")
        content_type = self._headers.get(b"content-type", b"").decode("latin-1")
        self.parts.append(Part(options[b"name"], options.get(b"filename"), content_type, bytes(self._content)))
        self._headers, self._content = {}, bytearray()

    def on_end(self) -> None:
        self.is_complete = True


def parts_of(content: bytes, boundary: str) -> list[Part]:
    from python_multipart import MultipartParser
    from python_multipart.exceptions import FormParserError

    collector = _Collector()
    try:
        MultipartParser(
            boundary.encode(),
            {
                "on_header_field": collector.on_header_field,
                "on_header_value": collector.on_header_value,
                "on_header_end": collector.on_header_end,
                "on_part_data": collector.on_part_data,
                "on_part_end": collector.on_part_end,
                "on_end": collector.on_end,
            },
        ).write(content)
    except FormParserError:
        raise InputError(_UNREADABLE) from None
    if not collector.is_complete:
        raise InputError(_UNREADABLE)
    return collector.parts
