"""The container of old Office files, and of new ones that are locked."""

import struct

_FREE, _END, _TABLE = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD


def compound_file(*streams):
    """With up to three empty streams, named in the order of their lengths."""

    def entry(name, kind, right=_FREE, child=_FREE):
        written = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", written, len(written), kind, 1, _FREE, right, child, _END, 0)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x9I109I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, _END, 0, _END, 0, 0, *[_FREE] * 108
    )
    entries = [entry(name, 2, at + 1 if at < len(streams) else _FREE) for at, name in enumerate(streams, 1)]
    unused = struct.pack("<68x3I48x", _FREE, _FREE, _FREE) * (3 - len(streams))
    table = struct.pack("<128I", _TABLE, _END, *[_FREE] * 126)
    return header + table + entry("Root Entry", 5, child=1) + b"".join(entries) + unused
