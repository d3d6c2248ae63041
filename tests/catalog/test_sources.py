"""What an execution really retrieved, and the numbers that an answer cites it by."""

from deepnode.conversations.views import view_of
from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import call, task
from tests.support.site import Answer


async def test_sources_are_numbered_once_over_subagents_and_turns(send, provider, site):
    results = [
        {
            "title": "Rates",
            "url": "https://example.com/rates",
            "content": "Up.",
            "publishedDate": "2026-03-04T10:00:00",
        },
        {"title": "Page", "url": f"{site.url}/page", "content": "More."},
    ]
    site.pages |= {"/search": Answer({"results": results}), "/page": Answer("Text."), "/other": Answer("Other.")}
    agent = {"conversation_memory": True, "subagents": [helper("reader")]}
    document = workflow(model_config(provider), agent, ["web_search", "fetch_page"])
    document["nodes"][-2]["config"] = {"engine": "searxng", "base_url": site.url}
    document["nodes"][-1]["config"] = {"allowed_hosts": [site.host]}
    provider.script(call("web_search", query="rates"), task("reader"), call("read_file", file_path="/uploads/a.txt"))
    provider.script(
        *(call("fetch_page", url=site.url + path) for path in ("/page", "/gone", "/other")), to="the reader"
    )

    run = await send(document, files={"a.txt": b"a"})
    assert provider.last.results[0].startswith("[1] Rates, 2026-03-04\nhttps://example.com/rates\nUp.\n\n[2] Page")
    assert [each[:3] for each in provider.sent_to("the reader")[-1].results] == ["[2]", "Err", "[3]"]
    assert [each.model_dump(exclude_defaults=True) for each in run.nodes["agent"].sources] == [
        {"number": 1, "title": "Rates", "url": "https://example.com/rates", "date": "2026-03-04"},
        {"number": 2, "title": "Page", "url": f"{site.url}/page"},
        {"number": 3, "title": "", "url": f"{site.url}/other"},
        {"title": "a.txt", "path": "/uploads/a.txt"},
    ]

    assert (await send(document)).nodes["agent"].sources == []
    provider.script(call("web_search", query="again"))
    assert [each.number for each in (await send(document)).nodes["agent"].sources] == [4, 5]


async def test_a_source_from_an_earlier_turn_is_named_when_it_is_cited(send, provider):
    document = workflow(model_config(provider), {"conversation_memory": True}, ["knowledge"])
    document["nodes"][-1]["config"] = {"texts": {"/a.md": "Refunds take 14 days.", "/b.md": "Refunds are free."}}
    provider.script(call("search_knowledge", query="free refunds"), "Yes.", "In two weeks [2], says [9].")
    await send(document)
    run = await send(document)
    assert view_of(run, "owner").output == "In two weeks [2], says [9].\n\n[2] a.md"
    assert view_of(run, "guest").output.endswith("[2] An internal document")
    assert [each.text for each in run.nodes["agent"].sources] == ["Refunds take 14 days."]
