"""Saving a draft, the settings that act at once, going live and going back."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.drafts import Drafting, prompt_of, settings_of
from tests.support.nodes import add_trigger, made_public, model_config, workflow
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.site import Answer, Site, refunds, with_refunds


@pytest.fixture
def document(provider):
    return workflow(model_config(provider), {"system_prompt": "One."}, ["calculator"])


@pytest.fixture
def drafting(server, document):
    """Of a workflow with a public page."""
    server.put(made_public(document))
    return Drafting(server)


@pytest.fixture
def shop():
    with Site() as site:
        site.pages["/refunds"] = Answer("Refunded.")
        yield site


def is_public(drafting):
    return drafting.api.get("/workflows").json()[0]["public"]


def release_prompt(drafting, prompt):
    drafting.change("agent", system_prompt=prompt)
    return drafting.release().raise_for_status().json()


def with_chat_renamed(document, node_id, **config):
    document["nodes"][0] = {"id": node_id, "type": "trigger_chat", "config": config}
    document["edges"][0]["source"] = node_id
    return document


@pytest.mark.parametrize("way", ["active", "public", "key"])
def test_a_draft_goes_live_as_it_is_saved_until_the_workflow_is_in_use(server, document, way):
    server.put(document)
    drafting = Drafting(server)
    assert not drafting.change("agent", system_prompt="Two.")["differs"]
    if way == "key":
        server.new_key()
    elif way == "active":
        drafting.change(active=True)
    else:
        drafting.change("chat", public=True)
    assert drafting.change("agent", system_prompt="Three.")["differs"]
    assert prompt_of(drafting.live()) == "Two."
    assert prompt_of(drafting.draft()) == "Three."
    assert server.api.get("/workflows").json()[0]["has_draft"]


def test_the_layout_and_a_default_that_is_written_out_make_no_draft(drafting):
    moved = drafting.draft()
    moved["nodes"][0]["position"] = {"x": 5, "y": 7}
    drafting.save(moved).raise_for_status()
    assert not drafting.change("agent", enable_todos=False)["differs"]
    assert drafting.live()["nodes"][0]["position"] == {"x": 5, "y": 7}
    drafting.change("agent", system_prompt="Two.")
    assert not drafting.change("agent", system_prompt="One.")["differs"]


@pytest.mark.parametrize("mistake", ["expression", "wire", "key"])
def test_a_broken_draft_is_saved_cannot_go_live_and_harms_nobody(server, provider, drafting, mistake):
    if mistake == "expression":
        drafting.change("agent", system_prompt="Today is {{ tod")
    elif mistake == "wire":
        drafting.save(drafting.draft() | {"edges": []}).raise_for_status()
    else:
        drafting.change("model", credential="missing")
    refused = drafting.release()
    assert refused.status_code == 422
    assert [each["message"] for each in refused.json()["problems"]] == [
        each["message"] for each in drafting.review()["problems"]
    ]
    assert server.api.post("/workflows/helper/runs", json={"text": "hi", "draft": True}).status_code == 422
    drafting.change("chat", public=False)
    drafting.change("chat", public=True)
    assert server.send()["status"] == "completed"
    assert "One." in provider.last.system


def test_a_trigger_that_could_not_start_cannot_go_live(server, document):
    server.put(add_trigger(document, "schedule", text="Brief me"))
    drafting = Drafting(server)
    drafting.save(add_trigger(drafting.draft(), "webhook", credential="missing")).raise_for_status()
    assert [each["node"] for each in drafting.release().json()["problems"]] == ["webhook"]


def test_access_and_limits_act_at_once_beside_a_draft(server, document):
    server.put(made_public(add_trigger(document, "telegram", allowed_users=["7"]) | {"active": False}))
    drafting = Drafting(server)
    drafting.change("agent", system_prompt="{{ tod")
    drafting.change("telegram", allowed_users=["8"], send_files="linked")
    drafting.change("chat", public=False)
    drafting.change(limits={"daily_messages": 0})
    live = drafting.live()
    assert settings_of(live, "telegram") == {"allowed_users": ["8"]}
    assert not is_public(drafting)
    assert prompt_of(live) == "One."
    assert server.api.post("/workflows/helper/runs", json={"text": "hi"}).status_code == 429


def test_a_half_typed_setting_waits_and_holds_no_other_back(drafting):
    assert drafting.change("chat", allowed_origins=["https://"])["differs"]
    assert is_public(drafting)
    drafting.change("chat", public=False)
    assert not is_public(drafting)
    assert not drafting.change("chat", allowed_origins=["https://shop.example"])["differs"]


def test_a_chat_that_replaces_the_public_one_has_its_switch(drafting):
    drafting.save(with_chat_renamed(drafting.draft(), "other")).raise_for_status()
    assert is_public(drafting)
    drafting.change("other", public=True)
    drafting.change("other", public=False)
    assert not is_public(drafting)


def test_a_replacement_changes_no_setting_that_acts_at_once(server, provider, drafting):
    drafting.change(active=True)
    imported = with_chat_renamed(workflow(model_config(provider), id="theirs", limits={"daily_messages": 9}), "other")
    fitted = server.api.post("/workflows/helper/draft/replacements", json=imported).json()
    assert fitted["id"] == "helper"
    assert fitted["active"] is True
    assert fitted["limits"] == {"user_daily_messages": 50}
    assert settings_of(fitted, "other") == {"public": True}
    drafting.change("chat", public=False)
    fitted = server.api.post("/workflows/helper/draft/replacements", json=made_public(imported)).json()
    assert not settings_of(fitted, "other").get("public")


def test_going_back_keeps_todays_retention_and_lets_no_former_owner_in(server, document):
    bot = {"id": "bot", "type": "trigger_telegram", "config": {"owners": [9], "allow_everyone": True}}
    document = made_public(document)
    earlier = document | {"retention_days": 7, "nodes": [*document["nodes"], bot]}
    earlier["edges"] = [*document["edges"], {"source": "bot", "target": "agent"}]
    server.put(earlier)
    server.put(document | {"retention_days": 90})
    drafting = Drafting(server)
    drafting.release(revision=drafting.state()["previous"]["revision"]).raise_for_status()
    assert drafting.live()["retention_days"] == 90
    assert settings_of(drafting.live(), "bot") == {}


@ON_BOTH_DATABASES
def test_of_tabs_that_save_over_one_revision_only_one_succeeds(drafting):
    revision, document = drafting.state()["revision"], drafting.draft()
    with ThreadPoolExecutor(4) as tabs:
        saves = list(tabs.map(lambda name: drafting.save(document | {"name": name}, revision), "ABCD"))
    assert sorted(each.status_code for each in saves) == [200, 412, 412, 412]
    assert drafting.draft()["name"] == next(name for name, each in zip("ABCD", saves, strict=True) if each.is_success)


def test_going_live_is_refused_if_the_draft_has_changed_since_it_was_shown(drafting):
    drafting.change("agent", system_prompt="Two.")
    shown = drafting.review()
    assert (prompt_of(shown["live"]), prompt_of(shown["draft"])) == ("One.", "Two.")
    drafting.change("agent", system_prompt="Half a sen")
    assert drafting.release(shown["revision"]).status_code == 412
    assert prompt_of(drafting.live()) == "One."


@ON_BOTH_DATABASES
def test_a_script_overtakes_a_draft_and_loses_none_of_it(server, drafting):
    seen = drafting.change("agent", system_prompt="Mine.")["revision"]
    closed = drafting.live()
    closed["nodes"][0]["config"] = {}
    server.put(closed)
    assert not drafting.state()["is_overtaken"]
    assert not settings_of(drafting.draft(), "chat").get("public")
    assert drafting.release(seen).status_code == 412
    server.put(closed | {"description": "The script's."})
    assert drafting.change("agent", system_prompt="Still mine.")["is_overtaken"]
    assert drafting.live()["description"] == "The script's."
    assert not drafting.release().json()["is_overtaken"]


@ON_BOTH_DATABASES
def test_going_back_leads_ever_further_back_and_keeps_the_draft_and_the_access(drafting):
    assert drafting.state()["previous"] is None
    release_prompt(drafting, "Two.")
    release_prompt(drafting, "Three.")
    state = drafting.change(limits={"daily_messages": 5})
    for expected in ("Two.", "One."):
        pressed = {"over": state["revision"], "revision": state["previous"]["revision"]}
        state = drafting.release(**pressed).raise_for_status().json()
        assert drafting.release(**pressed).status_code == 412
        assert prompt_of(drafting.live()) == expected
    assert state["previous"] is None
    assert drafting.live()["limits"] == {"daily_messages": 5}
    assert prompt_of(drafting.draft()) == "Three."
    assert drafting.release(revision="unknown").status_code == 404


def test_a_discarded_draft_stays_among_the_versions_and_a_deleted_workflows_is_gone(server, document, drafting):
    drafting.change("agent", system_prompt="Two.")
    server.api.delete("/workflows/helper/draft").raise_for_status()
    assert prompt_of(drafting.draft()) == "One."
    assert "Two." in map(prompt_of, drafting.versions().values())
    drafting.change("agent", system_prompt="Three.")
    server.api.delete("/workflows/helper").raise_for_status()
    assert drafting.save(document).status_code == 404
    server.put(document)
    assert not drafting.state()["differs"]


@pytest.mark.parametrize("is_in_use", [False, True])
def test_what_has_run_can_be_restored(server, document, is_in_use):
    server.put(made_public(document) if is_in_use else document)
    drafting = Drafting(server)
    for prompt in ("Two.", "Three.", "Four."):
        drafting.change("agent", system_prompt=prompt)
    server.send(draft=True)
    moved = drafting.draft()
    moved["nodes"][0]["position"] = {"x": 5, "y": 7}
    drafting.save(moved).raise_for_status()
    for prompt in ("Five.", "Six."):
        drafting.change("agent", system_prompt=prompt)
    assert list(map(prompt_of, drafting.versions().values())) == ["Four.", "Two." if is_in_use else "One."]


def test_a_versions_variables_are_kept_or_asked_for(server, document):
    variables = {"API_KEY": "0123456789", "REGION": "north"}
    document["nodes"].append({"id": "mcp", "type": "mcp_server", "config": {"command": "true", "env": variables}})
    server.put(made_public(document))
    drafting = Drafting(server)
    drafting.change("mcp", env=variables | {"REGION": "south"})
    revision = drafting.release().raise_for_status().json()["previous"]["revision"]
    earlier = drafting.versions()[revision]
    restored = server.api.post("/workflows/helper/draft/replacements", json=earlier).json()
    assert settings_of(restored, "mcp")["env"] == variables

    drafting.change("mcp", env={})
    drafting.release().raise_for_status()
    (problem,) = drafting.release(revision=revision).json()["problems"]
    assert (problem["node"], problem["setting"], problem["code"]) == ("mcp", "env", "removed_key")


def test_a_review_names_the_promise_that_would_stop_holding(server, provider, shop):
    server.put(made_public(with_refunds(provider, shop, require_approval=["refund"])))
    drafting = Drafting(server)
    promised = server.api.get("/workflows/helper/promises").json()
    larger = drafting.draft()
    larger["nodes"].append({"id": "calculator", "type": "calculator"})
    larger["edges"].append({"source": "calculator", "target": "agent", "label": "tool"})
    drafting.save(larger).raise_for_status()
    drafting.change("agent", require_approval=["refund", "calculator"])
    assert drafting.review()["lost_promises"] == []
    drafting.change("agent", require_approval=[], tool_rules=[{"tool": "refund", "action": "allow"}])
    (lost,) = drafting.review()["lost_promises"]
    assert lost.startswith("Every call of refund waits")
    assert server.api.get("/workflows/helper/promises").json() == promised


def test_a_waiting_call_says_that_its_tool_has_been_edited(server, provider, shop):
    server.put(made_public(with_refunds(provider, shop, require_approval=["refund"])))
    drafting = Drafting(server)
    provider.script(call("refund", body="{}"))
    waiting = server.send()
    drafting.change("http_request", description="Refunds an order.")
    assert server.run(waiting)["approvals"][0]["tool_change"] == ""
    drafting.change("http_request", base_url=f"{shop.url}/v2/refunds")
    (card,) = server.api.get("/approvals").json()
    assert "(Base URL). Approving still uses the old ones." in card["tool_change"]
    server.decide(waiting).raise_for_status()
    server.run(waiting)
    assert len(refunds(shop)) == 1


@pytest.mark.parametrize("in_draft", [False, True])
def test_a_lasting_choice_reaches_the_draft_and_publishes_none_of_it(server, provider, shop, in_draft):
    server.put(made_public(with_refunds(provider, shop, system_prompt="One.")))
    drafting = Drafting(server)
    drafting.change("agent", system_prompt="Two.")
    provider.script(call("refund", body="{}"))
    server.decide(server.send(as_guest=True, draft=in_draft), remember="read_only").raise_for_status()
    assert settings_of(drafting.draft(), "http_request")["read_only"] == ["refund"]
    assert ("read_only" in settings_of(drafting.live(), "http_request")) != in_draft
    assert prompt_of(drafting.live()) == "One."
    assert not drafting.state()["is_overtaken"]


def test_keys_and_documents_of_either_version_are_in_use(server, document):
    for name in ("old", "new"):
        key = {"provider": "openai", "secret": f"sk-{name}-0123456789"}
        server.api.put(f"/credentials/{name}", json=key).raise_for_status()
    document["nodes"][1]["config"]["credential"] = "old"
    document["nodes"].append({"id": "old", "type": "knowledge"})
    server.put(made_public(document))
    document["nodes"][1]["config"]["credential"] = "new"
    document["nodes"][-1]["id"] = "new"
    Drafting(server).save(made_public(document)).raise_for_status()
    assert [len(key["used_by"]) for key in server.api.get("/credentials").json()] == [1, 1]
    for node in ("old", "new"):
        uploaded = server.api.put(f"/workflows/helper/nodes/{node}/file", params={"path": "/a.md"}, content=b"Text")
        assert uploaded.status_code == 204
