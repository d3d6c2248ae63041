"""Files and patterns that are small to send and heavy to work on, as an agent and a workflow meet them."""

import asyncio
import signal
import tracemalloc
from io import BytesIO

import pytest
from PIL import Image

from deepnode import ConfigError, Control
from deepnode.agent.files import searching
from deepnode.documents import results
from deepnode.documents.images import for_a_model
from deepnode.documents.reading import lines_of
from deepnode.kit import Content, UnreadableError, text_of
from deepnode.plumbing import patterns
from deepnode.plumbing.json_schema import schema_faults
from deepnode.plumbing.readers import pool
from deepnode.plumbing.readers.jobs import Caps
from deepnode.workflow.validation import validate
from tests.support.documents import docx
from tests.support.nodes import add_step, model_config, say, workflow
from tests.support.office import workbook
from tests.support.replies import call, calls

MEGABYTE = 2**20
HUGE_TO_COMPILE = "(.{1000}){5000}"
ENDLESS_TO_MATCH = r"(\w+)*\d"
ENDLESS_SHEET = workbook("<row/>" * 100_000, times_listed=10_000)


@pytest.fixture
def low_caps(monkeypatch):
    """A file need not be as heavy as the real caps ask for."""
    monkeypatch.setattr(pool, "_pool", pool._Pool())
    monkeypatch.setattr(pool, "QUICK", Caps(100, 2))
    monkeypatch.setattr(pool, "LONG", Caps(150, 60))
    yield
    results._refusals.clear()


@pytest.fixture
def little_time(monkeypatch):
    """For the jobs that follow the check of a pattern's syntax."""
    patterns.syntax_fault(ENDLESS_TO_MATCH)
    monkeypatch.setattr(patterns, "QUICK", Caps(256, 0.1))


def many_paragraphs(count):
    return docx(body="<w:p><w:r><w:t>x</w:t></w:r></w:p>" * count)


def png(side, mode):
    Image.new(mode, (side, side)).save(file := BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


async def test_a_document_past_the_cap_is_named_and_the_others_are_read(build, provider, low_caps):
    files = {"huge.docx": many_paragraphs(600_000), "small.docx": docx("The needle")}
    reads = (call("read_file", file_path=f"/uploads/{name}") for name in files)
    provider.script(calls(*reads), call("grep", pattern="needle", path="/uploads"), "ok")
    result = await build(enable_filesystem=True).ainvoke(say(files=files))
    refused, read, found = provider.last.results
    cause = "it needs more than the limit of 150 MB of memory"
    assert result["_warnings"] == [f"Cannot read '/uploads/huge.docx': {cause}. Split it up, or save a smaller copy."]
    assert refused == f"Error: {result['_warnings'][0]}"
    assert read.endswith("The needle")
    assert "1: The needle" in found
    assert f"[Skipped: /uploads/huge.docx ({cause}).]" in found


async def test_a_picture_past_the_cap_is_named_and_tried_only_once(build, provider, low_caps, monkeypatch):
    sizes, real = [], results.in_reader

    def noting(*arguments, content):
        sizes.append(content.size)
        return real(*arguments, content=content)

    monkeypatch.setattr(results, "in_reader", noting)
    files = {"huge.png": png(13_000, "1"), "small.png": png(13, "RGB")}
    provider.script(call("read_file", file_path="/uploads/huge.png"), "ok")
    result = await build().ainvoke(say(files=files))
    (warning,) = result["_warnings"]
    assert warning.startswith("Cannot read '/uploads/huge.png': it needs more than the limit of 150 MB")
    assert "small.png cannot be shown" not in provider.last.text
    assert sizes.count(len(files["huge.png"])) == 1


@pytest.mark.slow
def test_the_real_caps_refuse_227_megabytes_of_xml_and_take_100_megapixels():
    with pytest.raises(UnreadableError, match="limit of 1,024 MB of memory"):
        text_of(many_paragraphs(6_700_000))
    assert Image.open(BytesIO(for_a_model(Content.of(png(10_000, "RGB"))).read())).size == (2000, 2000)


def test_a_long_text_stays_out_of_this_process():
    content = Content.of(docx(*["😀" + "word " * 200_000] * 20))
    part, peak = peak_bytes(lambda: lines_of(content, "long.docx").from_line(10_010, 16_000))
    assert "word word" in part.text
    assert peak < 5 * MEGABYTE


def test_a_text_past_its_limit_is_refused():
    with pytest.raises(UnreadableError, match="its text is longer than the limit of 1 MB"):
        text_of(docx("x" * (MEGABYTE + 1)), most_bytes=MEGABYTE)


async def test_stop_kills_the_reader(send, provider, monkeypatch):
    monkeypatch.setattr(pool, "_pool", readers := pool._Pool())
    monkeypatch.setattr(pool, "QUICK", Caps(256, 3600))
    provider.script(call("read_file", file_path="/uploads/a.xlsx"))
    control = Control()
    run = asyncio.create_task(send(workflow(model_config(provider)), control=control, files={"a.xlsx": ENDLESS_SHEET}))
    while not (started := list(readers.started)):
        await asyncio.sleep(0.01)
    control.stop.set()
    assert (await run).status == "stopped"
    assert await asyncio.to_thread(started[0]._process.wait) == -signal.SIGKILL


async def test_grep_refuses_a_huge_expression_and_still_finds_it_as_text(build, provider):
    searches = (call("grep", pattern=HUGE_TO_COMPILE, path="/uploads", glob=name) for name in ("a.txt", "b.txt"))
    provider.script(calls(*searches), "ok")
    await build(enable_filesystem=True).ainvoke(say(files={"a.txt": b"Text", "b.txt": HUGE_TO_COMPILE.encode()}))
    refused, found = provider.last.results
    assert refused.startswith("No matches found\n[It was not tried as a regular expression: the pattern is too heavy")
    assert found.endswith(f"1: {HUGE_TO_COMPILE}")


async def test_grep_skips_the_file_on_which_an_expression_never_ends(build, provider, monkeypatch):
    monkeypatch.setattr(searching, "QUICK", Caps(256, 0.3))
    provider.script(call("grep", pattern=ENDLESS_TO_MATCH, path="/uploads"), "ok")
    await build(enable_filesystem=True).ainvoke(say(files={"a.txt": b"room 7", "b.txt": b"a" * 20_000}))
    (found,) = provider.last.results
    assert "1: room 7" in found
    assert "[Skipped: /uploads/b.txt (the pattern is too heavy for it" in found


async def test_a_glob_with_many_stars_ends(build, provider):
    """It needs no reader, because the library matches it without going back."""
    provider.script(call("glob", pattern="*a" * 12 + "*[bc]?", path="/uploads"), "ok")
    await build(enable_filesystem=True).ainvoke(say(files={"a" * 200: b"Text"}))
    assert provider.last.results == ["No files found"]


def switch_on(pattern):
    document = {"format": 1, "id": "flow", "nodes": [{"id": "chat", "type": "trigger_chat"}], "edges": []}
    rules = [{"port": "hit", "operator": "matches", "operand": pattern}]
    return add_step(document, "sort", ["chat"], {"rules": rules}, "switch")


def test_a_huge_expression_in_a_switch_is_an_error_at_its_field():
    with pytest.raises(ConfigError, match=r"rules\[0\].operand': the pattern is too heavy"):
        validate(switch_on(HUGE_TO_COMPILE))


async def test_a_switch_skips_a_rule_that_never_ends(send, little_time):
    run = await send(switch_on(ENDLESS_TO_MATCH), "a" * 20_000)
    assert "The rule for 'hit' was skipped, because the search took too long." in run.nodes["sort"].warnings


async def test_others_are_answered_while_a_switch_matches(send, monkeypatch):
    patterns.syntax_fault(ENDLESS_TO_MATCH)
    monkeypatch.setattr(pool, "_pool", readers := pool._Pool())
    for module in (pool, patterns):
        monkeypatch.setattr(module, "QUICK", Caps(256, 3600))
    control = Control()
    endless = asyncio.create_task(send(switch_on(ENDLESS_TO_MATCH), "a" * 20_000, control=control))
    while not readers.quick.running:
        await asyncio.sleep(0.01)
    other = await send({**switch_on(ENDLESS_TO_MATCH), "id": "other"}, "room 7")
    assert other.nodes["sort"].branch == "hit"
    assert not endless.done()
    control.stop.set()
    assert (await endless).status == "stopped"


def test_a_pattern_in_a_json_schema_is_capped(monkeypatch):
    schema = {"type": "object", "properties": {"name": {"pattern": r"^(\w+\s?)*$"}}}
    assert schema_faults(schema, {"name": "Ann Lee"}) == []
    monkeypatch.setattr(patterns, "QUICK", Caps(256, 0.1))
    (fault,) = schema_faults(schema, {"name": "a" * 100 + "!"})
    assert fault.startswith("the pattern is too heavy")
