"""The container that a DOC, an XLS or a PPT is, and the little-endian numbers in it."""

import struct
from collections.abc import Mapping

from deepnode.documents.errors import UnreadableError

_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_FREE, _END, _TABLE = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD
_SECTOR = 4096
_LISTED_TABLES = 109


def locked() -> UnreadableError:
    return UnreadableError("it is locked with a password. Save a copy without one")


def number_at(data: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size], "little")


def streams_of(content: bytes) -> dict[str, bytes]:
    """Those at its top, by their names in lower case. Another kind of file has none."""
    if not content.startswith(_SIGNATURE):
        return {}
    from olefile import OleFileIO

    with OleFileIO(content.ljust(1536, b"\0")) as file:  # The library takes fewer bytes for the name of a file.
        return {path[0].lower(): file.openstream(path).read() for path in file.listdir() if len(path) == 1}


def compound_file(streams: Mapping[str, bytes]) -> bytes:
    """Each stream is padded to whole sectors. The library can only read such a file."""
    names = sorted(streams, key=lambda name: (len(name), name.upper()))
    table, sectors = list[int](), list[bytes]()

    def add(data: bytes) -> tuple[int, int]:
        first, count = len(table), len(data) // _SECTOR + 1
        table.extend([*range(first + 1, first + count), _END])
        sectors.append(data.ljust(count * _SECTOR, b"\0"))
        return first, count * _SECTOR

    def entry(name: str, kind: int, following: int, child: int, start: int, size: int) -> bytes:
        written = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", written, len(written), kind, 1, _FREE, following, child, start, size)

    entries = [entry("Root Entry", 5, _FREE, 1, _END, 0)]
    for at, name in enumerate(names, 1):
        entries.append(entry(name, 2, at + 1 if at < len(names) else _FREE, _FREE, *add(streams[name])))
    directory, _ = add(b"".join(entries))
    tables = range(len(table), len(table) + len(table) // (_SECTOR // 4 - 1) + 1)
    table += [_TABLE] * len(tables)
    listed = [*tables, *[_FREE] * (_LISTED_TABLES - len(tables))]
    counts = (1, len(tables), directory, 0, _SECTOR, _END, 0, _END, 0)
    header = struct.pack("<8s16x5H6x9I109I", _SIGNATURE, 0x3E, 4, 0xFFFE, 12, 6, *counts, *listed)
    chains = struct.pack(f"<{len(table)}I", *table).ljust(len(tables) * _SECTOR, b"\xff")
    return b"".join([header.ljust(_SECTOR, b"\0"), *sectors, chains])
