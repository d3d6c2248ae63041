"""The server's memory, and a small document's wait, while three visitors send the heaviest files that they may."""

import random
import secrets
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from itertools import count
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import psutil
from PIL import Image

from benchmarks import rig
from deepnode.spec.limits import VISITOR_FILES_BYTES

_VISITORS = 3
_LINK = '<Relationship Id="1" Type="a/officeDocument" Target="word/document.xml"/>'


def _docx(paragraph: str, times: int, mark: int) -> bytes:
    """The mark makes each file different, so that none is found in a cache."""
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as package:
        package.writestr("_rels/.rels", f"<Relationships>{_LINK}</Relationships>")
        body = f"<p><r><t>{paragraph}</t></r></p>" * times
        package.writestr("word/document.xml", f"<document><p><t>{mark}</t></p>{body}</document>")
    return file.getvalue()


def _png(image: Image.Image) -> bytes:
    image.save(file := BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _noise(mark: int) -> bytes:
    """Three of these fill a message."""
    return _png(Image.frombytes("RGB", (1070, 1070), random.Random(mark).randbytes(3 * 1070**2)))


MESSAGES: dict[str, Callable[[int], dict[str, bytes]]] = {
    "A DOCX that unpacks to 227 MB": lambda mark: {"heavy": _docx("x", 10_800_000, mark)},
    "A DOCX with 95 MB of text": lambda mark: {"heavy": _docx("😀" + "word " * 200, 95_000, mark)},
    "10 MB of short lines": lambda mark: {"heavy": f"😀{mark}".encode().ljust(VISITOR_FILES_BYTES, b"\n")},
    "A PNG of 100 megapixels": lambda mark: {"heavy": _png(Image.new("RGBA", (10_000, 10_000), (mark, 0, 0, 9)))},
    "10 MB of pictures": lambda mark: {f"{n}.png": _noise(3 * mark + n) for n in range(3)},
}


def _message(server: rig.Server, visitor: str, text: str, files: dict[str, bytes]) -> Any:
    listed = [{"name": name, "content": b64encode(content).decode()} for name, content in files.items()]
    address = server.api.base_url.join("/c/bench/messages")
    sent = server.api.post(address, json={"text": text, "files": listed}, headers={"x-visitor": visitor})
    run_id = sent.raise_for_status().json()["id"]
    while (run := server.api.get(f"/runs/{run_id}").json())["status"] in ("queued", "running"):
        time.sleep(0.1)
    assert run["status"] == "completed"
    return run


def _visit(server: rig.Server, files: dict[str, bytes]) -> None:
    _message(server, visitor := secrets.token_hex(16), "Keep these.", files)
    if "heavy" in files:
        assert _message(server, visitor, "Open it.", {})["usage"]["tool_invocations"] == 1


def _beside(url: str, messages: list[dict[str, bytes]]) -> str:
    marks = count()

    def small() -> float:
        mark = next(marks)
        server.run("Keep this.", mark, files=[server.upload("heavy", _docx("A short letter.", 10, mark))])
        began = time.perf_counter()
        assert server.run("Open it.", mark)["usage"]["tool_invocations"] == 1
        return time.perf_counter() - began

    def peaks() -> tuple[int, int]:
        own = reader = 0
        while not all(each.done() for each in heavy):
            own = max(own, server.process.memory_info().rss)
            with suppress(psutil.NoSuchProcess):
                reader = max([reader, *(each.memory_info().rss for each in server.process.children())])
            time.sleep(0.005)
        return own, reader

    with rig.server() as server, ThreadPoolExecutor(_VISITORS + 1) as threads:
        document: dict[str, Any] = {**rig.workflow(url), "limits": {"user_daily_messages": 50}}
        document["nodes"][0]["config"] = {"public": True}
        server.put(document)
        small()
        before = server.process.memory_info().rss
        heavy = [threads.submit(_visit, server, files) for files in messages]
        watching, waits = threads.submit(peaks), [small()]
        while not watching.done():
            time.sleep(0.2)
            waits.append(small())
        for each in heavy:
            each.result()
        own, reader = watching.result()
    memory = (
        f"{(own - before) / rig.MEGABYTE:.0f} MB more memory; the largest reader had {reader / rig.MEGABYTE:.0f} MB"
    )
    return f"{memory}; the slowest small document took {max(waits):.2f} s"


def heavy_documents(url: str) -> Iterator[tuple[str, str]]:
    for name, make in MESSAGES.items():
        messages = [make(mark) for mark in range(_VISITORS)]
        assert all(sum(map(len, files.values())) <= VISITOR_FILES_BYTES for files in messages)
        yield name, _beside(url, messages)
