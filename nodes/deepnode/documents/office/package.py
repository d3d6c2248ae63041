"""The ZIP file that an Office document is, and the links between its parts."""

import posixpath
from io import BytesIO
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from deepnode.documents.errors import UnreadableError
from deepnode.spec import limits

Element = etree._Element


def tag_of(element: Element) -> str:
    """Without its namespace, which differs between the formats and their strict variants."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str:
    """In any namespace. Where a name is there with and without one, the former wins."""
    found = sorted(element.attrib.items(), reverse=True) if element is not None else []
    return next((value for key, value in found if key.rpartition("}")[2] == name), "")


class Package:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self._zip = ZipFile(BytesIO(content))
        self.names = set(self._zip.namelist())
        # The library never unpacks a part past the size that it declares.
        unpacked = sum(part.file_size for part in self._zip.infolist())
        if unpacked > limits.UNPACKED_BYTES and "_rels/.rels" in self.names:
            limit = limits.UNPACKED_BYTES // limits.MEGABYTE
            raise UnreadableError(f"unpacked, it is larger than the limit of {limit} MB. Split it up")
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self.main = next(iter(self.linked("", "officeDocument")), "")

    def read(self, part: str) -> bytes:
        return self._zip.read(part)

    def xml(self, part: str) -> Element:
        with self._zip.open(part) as file:
            try:
                return etree.parse(file, etree.XMLParser(resolve_entities=False, remove_comments=True)).getroot()
            except etree.XMLSyntaxError as error:
                if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
                    raise MemoryError from None
                raise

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


def _target(folder: str, link: Element) -> str:
    target = link.get("Target", "")
    is_url = link.get("TargetMode") == "External"
    return target if is_url else posixpath.normpath(posixpath.join("/", folder, unquote(target))).lstrip("/")
