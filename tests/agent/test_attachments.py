"""PDFs and images."""

import base64
import json
import re
from io import BytesIO

import pytest
from PIL import Image

from deepnode.spec.control import RunContext
from tests.support.documents import PNG, pdf, photo, scan
from tests.support.nodes import of_type, say, stream
from tests.support.replies import call, calls, failure

ENCODED = base64.b64encode(PNG).decode()


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (pdf("Annual report"), "[Page 1]\nAnnual report"),
        (pdf("x", password="secret"), "locked with a password"),
        (b"%PDF-1.7 and no more", "damaged"),
    ],
    ids=["text", "locked", "damaged"],
)
def test_a_pdf_is_read_as_text(build, provider, content, shown):
    provider.script(call("read_file", file_path="/uploads/report.pdf"))
    assert build()(say(files={"report.pdf": content}))["_status"] == "completed"
    assert shown in provider.last.results[0]


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
def test_an_image_reaches_the_model_attached_and_when_read(build, provider, chat_model, kind):
    provider.script(calls(call("read_file", file_path="/uploads/a.png"), call("ls", path="/")))
    result = build(model=chat_model(kind), enable_filesystem=True)(say(files={"a.png": PNG}))
    assert [json.dumps(request.body).count(ENCODED[:40]) for request in provider.requests] == [1, 2]
    assert ENCODED not in str(result["_messages"])


def test_a_model_known_to_take_no_images_is_told_of_them(build, provider, chat_model):
    build(model=chat_model(profile={"image_inputs": False}))(say(files={"a.png": PNG}))
    assert "this model does not take images" in provider.last.text
    assert ENCODED not in json.dumps(provider.last.body)


async def test_a_refused_image_is_left_out_with_a_warning(build, provider):
    provider.script(failure(400, "image input is not supported"), "I cannot see it.")
    events, result = await stream(build(), say(files={"a.png": PNG}))
    assert result["output"] == "I cannot see it."
    assert "without its images" in of_type(events, "notice")[0].text
    assert ENCODED not in json.dumps(provider.last.body)


def images_in(request):
    found = re.findall(r"data:image/\w+;base64,([^\"]+)", json.dumps(request.body))
    return [Image.open(BytesIO(base64.b64decode(each))) for each in found]


def test_a_large_photo_is_scaled_down_and_turned_upright(build, provider):
    content = photo(2400, 1800, orientation=6)
    assert len(content) > 4_500_000
    build()(say(files={"IMG_1.jpg": content}))
    assert [image.size for image in images_in(provider.last)] == [(1500, 2000)]


@pytest.mark.parametrize("is_for_guest", [True, False])
def test_only_a_guests_photos_are_scaled_to_share_three_megabytes(build, provider, monkeypatch, is_for_guest):
    files = {f"{number}.jpg": photo(1500, 1200 + number) for number in range(3)} | {"small.jpg": photo(30, 20)}
    monkeypatch.setattr(RunContext, "is_for_guest", is_for_guest)
    build()(say(files=files))
    widths = [image.width for image in images_in(provider.last)]
    assert [width < 1500 for width in widths] == [is_for_guest] * 3 + [True]
    assert (len(json.dumps(provider.last.body)) < 3_200_000 * 4 / 3) == is_for_guest


def test_a_photo_that_no_model_takes_is_named_to_both(build, provider):
    heic = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100)
    result = build()(say(files={"IMG_2.heic": heic, "a.png": PNG}))
    assert "/uploads/IMG_2.heic cannot be shown" in provider.last.text
    assert ["IMG_2.heic" in each and "Save it as a JPEG" in each for each in result["_warnings"]] == [True]
    assert ENCODED in json.dumps(provider.last.body)


def test_scanned_pages_go_to_the_model_a_few_at_a_time(build, provider):
    read = call("read_file", file_path="/uploads/scan.pdf")
    provider.script(read, call("read_file", file_path="/uploads/scan.pdf", offset=12))
    assert build()(say(files={"scan.pdf": scan(6)}))["files"] == {}
    first, second = provider.last.results
    assert "[Page 4]" in first
    assert "[Page 5]" not in first
    assert "the offset 12" in first
    assert second.startswith("[Page 5]")
    assert [len(images_in(request)) for request in provider.requests] == [0, 4, 6]
