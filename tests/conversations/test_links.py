"""A link or an image in an answer gives the file as it was then, and nothing that is internal."""

import hashlib
import re
import time

import httpx
import pytest
from sqlalchemy import update

from deepnode.documents.links import linked_paths
from deepnode.publishing.signed_links import _signature
from deepnode.storage.run_table import runs
from tests.support.documents import PNG
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call, calls

LASTING_FILES = {"conversation_memory": True, "enable_filesystem": True, "filesystem_backend": "conversation"}


@pytest.mark.parametrize(
    ("markdown", "paths"),
    [
        ("[x](/Q4 sales.xlsx) and ![y](</a (1).png>)", {"/Q4 sales.xlsx", "/a (1).png"}),
        ('[x](sandbox:/mnt/data/a%20b.csv "The title"), [y](./c(1).md)', {"/a b.csv", "/c(1).md"}),
        ("[x](https://example.com/a.md) [y](mailto:a@example.com) [z](#top) [w](//example.com)", set()),
        ("`[x](/a.md)`\n```\nitems[0](/b)\n```\n[y](/c.md)", {"/c.md"}),
        ("[p](/r.pdf#page=2) [t](/t.txt 'T') [a [b]](/c.txt) [d](/C#)", {"/r.pdf", "/t.txt", "/c.txt", "/C#"}),
        ("[![x](/a.png)](https://example.com)", {"/a.png"}),
        ("[" * 50_000 + "](" * 50_000, set()),
    ],
    ids=["spaces", "other paths", "elsewhere", "code", "more than a path", "nested", "long"],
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


def test_a_link_that_a_keys_holder_signs_gets_only_what_the_key_would(server, provider):
    server.put(workflow(model_config(provider), LASTING_FILES))
    key = server.api.post("/keys", json={"name": "Shop", "workflow_id": "helper", "role": "guest"}).json()
    writes = calls(*(call("write_file", file_path=path, content="x") for path in ("/linked.md", "/notes.md")))
    provider.script(writes, "See [this](/linked.md).", writes, "See [this](/linked.md).")
    own, others = server.send(user=f"key-{key['id']}/a"), server.send(user="another")

    def status_of(run, path):
        signature = _signature(hashlib.sha256(key["key"].encode()).hexdigest(), run["run_id"], "agent", path)
        query = {"node": "agent", "path": path, "signature": signature}
        return httpx.get(f"{server.url}/v1/files/{key['id']}/{run['run_id']}", params=query).status_code

    assert status_of(own, "/linked.md") == 200
    assert status_of(own, "/notes.md") == 404
    assert status_of(others, "/linked.md") == 404


def test_a_signed_link_lasts_ninety_days(server, provider, storage):
    server.put(workflow(model_config(provider), LASTING_FILES))
    provider.script(call("write_file", file_path="/offer.md", content="Two for one."), "See [this](/offer.md).")
    body = {"model": "helper", "messages": [{"role": "user", "content": "hi"}]}
    [link] = re.findall(r"http://[^)]+", server.api.post(f"{server.url}/v1/chat/completions", json=body).text)

    def fetched_after(days):
        storage.database.change(update(runs).values(updated_at=time.time() - days * 24 * 3600))
        return httpx.get(link)

    assert fetched_after(89).text == "Two for one."
    late = fetched_after(91)
    assert late.status_code == 404
    assert "A link lasts 90 days" in late.text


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
