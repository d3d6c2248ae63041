"""The ZIP file that an Office document is, and the links between its parts."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from typing import IO, cast
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from deepnode.documents.errors import UnreadableError
from deepnode.spec import limits

Element = etree._Element


@lru_cache(1024)
def _local(name: object) -> str:
    """An entity's tag is not a text."""
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def tag_of(element: Element | None) -> str:
    """Without its namespace, which differs between the formats and their strict variants."""
    return "" if element is None else _local(cast(str, element.tag))


def attribute(element: Element | None, name: str = "val") -> str:
    """In any namespace. Where a name is there with and without one, the former wins."""
    found = sorted(element.items(), reverse=True) if element is not None else []
    return next((value for key, value in found if _local(key) == name), "")


def integer(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def is_true(text: str | None) -> bool:
    return text in ("1", "true", "on")


def is_on(switch: Element | None) -> bool:
    """An element without a value means yes."""
    return switch is not None and is_true(attribute(switch) or "1")


def parsed(xml: bytes, *, is_lenient: bool = False) -> Element:
    return _parsed(BytesIO(xml), is_lenient)


def _parsed(file: IO[bytes], is_lenient: bool = False) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, recover=is_lenient)
    try:
        return etree.parse(file, parser).getroot()
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        raise


def part_name(path: str) -> str:
    """Office takes a name in any case, and with the backslashes that some Windows libraries write."""
    return posixpath.normpath(posixpath.join("/", unquote(path).replace("\\", "/"))).lstrip("/").lower()


class Package:
    def __init__(self, content: bytes) -> None:
        self._zip = ZipFile(BytesIO(content))
        self.names = {part_name(part.filename): part for part in self._zip.infolist()}
        # The library never unpacks a part past the size that it declares.
        unpacked = sum(part.file_size for part in self._zip.infolist())
        if unpacked > limits.UNPACKED_BYTES and self.names.keys() & {"_rels/.rels", "mimetype"}:
            limit = limits.UNPACKED_BYTES // limits.MEGABYTE
            raise UnreadableError(f"unpacked, it is larger than the limit of {limit} MB. Split it up")
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self.main = next(iter(self.linked("", "officeDocument")), "")

    def open(self, part: str) -> IO[bytes]:
        if part not in self.names:
            raise UnreadableError("it is damaged: a part of it is missing. Open it, and save it again")
        return self._zip.open(self.names[part])

    def read(self, part: str) -> bytes:
        with self.open(part) as file:
            return file.read()

    def xml(self, part: str) -> Element:
        with self.open(part) as file:
            return _parsed(file)

    def root_tag(self, part: str) -> str:
        with self.open(part) as file:
            return tag_of(next(etree.iterparse(file, events=("start",), resolve_entities=False))[1])

    def elements(self, part: str, tag: str) -> Iterator[Element]:
        """One at a time, for a part whose whole tree would not fit in memory."""
        with self.open(part) as file:
            for _, element in etree.iterparse(file, tag=f"{{*}}{tag}", resolve_entities=False, remove_comments=True):
                yield element
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """By id: each link's kind, and the part or URL that it leads to."""
        if part not in self._links:
            folder, name = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{name}.rels")
            self._links[part] = {
                link.get("Id", ""): (link.get("Type", "").rpartition("/")[2], _target(folder, link))
                for link in (self.xml(listing) if listing in self.names else ())
            }
        return self._links[part]

    def linked(self, part: str, *kinds: str) -> list[str]:
        return [target for kind, target in self.links(part).values() if kind in kinds and target in self.names]

    def linked_xml(self, part: str, kind: str) -> Element:
        """An empty element stands in for a part that the file does not have."""
        return next(map(self.xml, self.linked(part, kind)), etree.Element("absent"))

    def target(self, part: str, element: Element | None, name: str = "id") -> str:
        """The part or URL that an element's attribute leads to."""
        return self.links(part).get(attribute(element, name), ("", ""))[1]


def _target(folder: str, link: Element) -> str:
    target = link.get("Target", "")
    if link.get("TargetMode") == "External" or link.get("Type", "").endswith("/hyperlink"):
        return target
    return part_name(posixpath.join(folder, target.replace("\\", "/")))
