"""PDFs and images."""

import base64
import json

import pytest

from tests.support.documents import PNG, pdf
from tests.support.nodes import of_type, say, stream
from tests.support.replies import call, calls, failure

ENCODED = base64.b64encode(PNG).decode()


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (pdf("Annual report"), "[Page 1]\nAnnual report"),
        (pdf(), "it may be a scan"),
        (pdf("x", password="secret"), "locked with a password"),
        (b"%PDF-1.7 and no more", "damaged"),
    ],
    ids=["text", "scan", "locked", "damaged"],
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
