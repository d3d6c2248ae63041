"""A link or an image in an answer gives the file as it was then, and nothing that is internal."""

import re

import httpx
import pytest

from deepnode.documents.links import linked_paths
from tests.support.documents import PNG
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call

LASTING_FILES = {"conversation_memory": True, "enable_filesystem": True, "filesystem_backend": "conversation"}


@pytest.mark.parametrize(
    ("markdown", "paths"),
    [
        ("[x](/Q4 sales.xlsx) and ![y](</a (1).png>)", {"/Q4 sales.xlsx", "/a (1).png"}),
        ('[x](sandbox:/mnt/data/a%20b.csv "The title"), [y](./c(1).md)', {"/a b.csv", "/c(1).md"}),
        ("[x](https://example.com/a.md) [y](mailto:a@example.com) [z](#top) [w](//example.com)", set()),
        ("`[x](/a.md)`\n```\nitems[0](/b)\n```\n[y](/c.md)", {"/c.md"}),
        ("[" * 50_000 + "](" * 50_000, set()),
    ],
    ids=["spaces", "other paths", "elsewhere", "code", "long"],
)
def test_which_links_are_to_files(markdown, paths):
    assert linked_paths(markdown) == paths


async def test_a_link_to_an_earlier_file_keeps_it_as_it_was(send, provider):
    document = workflow(model_config(provider), LASTING_FILES)
    writes = [call("write_file", file_path="/a.md", content=text) for text in ("first", "second")]
    provider.script(writes[0], "Saved.", "Here is [the file](/a.md).", writes[1], "Changed.")
    _, linking, _ = [await send(document, text) for text in ("Write", "Show", "Change")]
    assert send.runs.records.output_files(linking.run_id, "agent", ["/a.md"]) == {"/a.md": b"first"}


async def test_a_link_hands_over_no_document_memory_or_denied_file(send, provider):
    settings = {
        "memory_files": ["/memory.md"],
        "initial_files": {"/secret.md": "1", "/open.md": "2"},
        "permissions": [{"paths": ["/secret.md"], "operations": ["read"], "mode": "deny"}],
    }
    document = workflow(model_config(provider), LASTING_FILES | settings, ["knowledge"])
    document["nodes"][-1]["config"] = {"texts": {"/plan.md": "3"}}
    paths = ("/knowledge/knowledge/plan.md", "/memory.md", "/secret.md", "/open.md")
    provider.script(call("read_file", file_path=paths[0]), " ".join(f"[x]({path})" for path in paths))
    run = await send(document)
    assert "3" in provider.last.results[0]
    assert [file.path for file in run.nodes["agent"].files] == ["/open.md"]


def test_a_streamed_image_can_be_shown_on_another_site(server, provider, gate):
    server.put(workflow(model_config(provider), LASTING_FILES))
    upload = server.api.post("/uploads", params={"name": "sales.png"}, content=PNG).json()
    server.send(user="client/local", chat="a", files=[upload["id"]])
    provider.script(
        Reply("It rose. ![Sales](/uploads/sales.png) As you see.", stall=gate), "It rose. ![Sales](/uploads/sales.png)"
    )
    body = {"model": "helper", "stream": True, "messages": [{"role": "user", "content": "Show it"}]}
    streamed = ""
    with server.api.stream(
        "POST", f"{server.url}/v1/chat/completions", json=body, headers={"x-deepnode-chat": "a"}
    ) as reply:
        for line in reply.iter_lines():
            streamed += "".join(re.findall(r'"content": "(.*?)"', line))
            if "It rose" in streamed:
                gate.set()
    assert "](/uploads" not in streamed
    image = httpx.get(re.search(r"\]\((http\S+)\)", streamed)[1])
    assert image.content == PNG
    assert image.headers["content-type"] == "image/png"
    assert image.headers["cross-origin-resource-policy"] == "cross-origin"
