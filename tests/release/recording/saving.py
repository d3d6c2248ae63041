"""Saves a recording, unless it tells where it was made."""

import json
import lzma
import re
import socket
import sys
from pathlib import Path
from tempfile import gettempdir

from tests.release.snapshots import RECORDED
from tests.support.servers import ROOT

SQL_BLOB = re.compile(r"(?:X'|\\\\x)((?:[0-9a-fA-F]{2})+)")


def save(release, name, recording):
    text = json.dumps(recording)
    decoded = text.encode() + b"\n".join(map(bytes.fromhex, SQL_BLOB.findall(text)))
    for trace in (gettempdir(), ROOT, sys.prefix, f"{Path.home()}/", socket.gethostname()):
        assert str(trace).encode() not in decoded, f"{name} holds {trace}"
    (RECORDED / release).mkdir(exist_ok=True)
    (RECORDED / release / f"{name}.json.xz").write_bytes(lzma.compress(text.encode()))
