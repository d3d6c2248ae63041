import json
import re
import tomllib
from copy import deepcopy
from importlib.metadata import version

import pytest

from deepnode import DEEP_AGENT
from tests.hosts.langflow.flows import AGENT, RESEARCHER
from tests.support.replies import call, task
from tests.support.servers import ROOT


@pytest.fixture
def entry(palette):
    return deepcopy(palette["deepnode"][AGENT])


@pytest.fixture
def edit(entry):
    """Changes a field as the editor does, and returns the fields that the server answers with."""
    from lfx.custom.eval import eval_custom_component_code

    component = eval_custom_component_code(entry["template"]["code"]["value"])()

    def change(name, value):
        assert entry["template"][name]["real_time_refresh"]
        entry["template"][name]["value"] = value
        return component.update_build_config(entry["template"], value, name)

    return change


def test_this_environment_has_the_lowest_supported_deepagents_with_no_pin():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert f"deepagents>={version('deepagents')},<0.8" in project["project"]["dependencies"]
    assert "deepagents" not in str(project["dependency-groups"]) + str(project["tool"]["uv"])
    assert version("lfx") in (ROOT / "docs/langflow.md").read_text()


def test_the_palette_has_the_agent_with_its_handles_and_every_setting(entry):
    fields = entry["template"]
    assert (entry["display_name"], entry["extension_version"]) == ("Deep Agent", version("deepnode"))
    assert (fields["llm"]["input_types"], fields["tools"]["input_types"]) == (["LanguageModel"], ["Tool"])
    for name, declared in DEEP_AGENT.declaration()["config"]["properties"].items():
        assert fields[name]["display_name"] == declared["title"]
    columns = [column["name"] for column in fields["subagents"]["table_schema"]]
    assert columns == ["name", "description", "system_prompt", "model", "tools", "background"]


def test_a_setting_that_only_the_server_can_enforce_shows_only_while_it_has_to_be_taken_out(entry, edit):
    from deepnode.hosts.limitations import SERVER_ONLY

    assert [name for name in SERVER_ONLY if entry["template"][name]["show"]] == []
    entry["template"]["approver"]["value"] = "owner"
    fields = edit("enable_filesystem", True)
    assert [name for name in SERVER_ONLY if fields[name]["show"]] == ["approver"]


@pytest.mark.parametrize("name", ["EVALUATE_EXPRESSION", "Evaluate expression"])
async def test_a_tool_can_be_named_as_langflow_shows_it(flow, run, provider, name):
    provider.script(call("evaluate_expression", expression="6*7"))
    settings = {"lead_tools": [name], "subagents": [RESEARCHER | {"tools": name}], "require_approval": [name, "TASK"]}
    done = await run(flow(**settings).add_calculator(), answers=["approve"])
    assert done.cards[0]["action_requests"][0]["name"] == "evaluate_expression"


async def test_a_rules_pattern_can_be_in_capitals(flow, run, provider):
    provider.script(call("evaluate_expression", expression="6*7"))
    gated = flow(tool_rules=[{"tool": "EVALUATE_*", "action": "ask"}]).add_calculator()
    assert len((await run(gated, answers=["approve"])).cards) == 1


def test_saved_flows_embed_only_a_shim(entry):
    assert [line for line in entry["template"]["code"]["value"].splitlines()[1:] if line] == [
        "from deepnode.hosts.langflow.component import DeepAgentBaseComponent",
        "class DeepAgentComponent(DeepAgentBaseComponent):",
        '    name = "DeepAgent"',
    ]


def test_the_untouched_form_means_the_nodes_defaults(entry):
    from deepnode.hosts.langflow.form import read_settings

    values = {name: field["value"] for name, field in entry["template"].items() if name != "_type"}
    assert DEEP_AGENT.config.model_validate(read_settings(values)) == DEEP_AGENT.config()


async def test_a_flow_saved_before_a_setting_existed_runs_with_its_default(flow, run, provider):
    saved = flow(system_prompt="Be brief.")
    fields = saved.nodes["DeepAgent-1"]["data"]["node"]["template"]
    for name in set(DEEP_AGENT.config.model_fields) - {"system_prompt"}:
        del fields[name]
    await run(saved)
    assert "Be brief." in provider.last.prompt_copy


def test_an_older_node_gets_a_new_settings_field_when_it_is_edited(entry, edit):
    field = entry["template"].pop("enable_triage")
    assert edit("enable_filesystem", True)["enable_triage"] == field


def test_tool_mode_is_refused(entry):
    from lfx.custom.eval import eval_custom_component_code

    component = eval_custom_component_code(entry["template"]["code"]["value"])()
    with pytest.raises(ValueError, match="cannot be a tool"):
        component.update_build_config(entry["template"], True, "tool_mode")


def test_a_field_shows_when_its_switches_are_on(edit):
    def shown(fields):
        return [fields[name]["show"] for name in ("filesystem_backend", "filesystem_root_dir")]

    assert shown(edit("enable_filesystem", True)) == [True, False]
    assert shown(edit("filesystem_backend", "filesystem")) == [True, True]
    assert shown(edit("enable_filesystem", False)) == [False, False]


@pytest.mark.parametrize(("name", "value"), [("require_approval", ["task"]), ("permissions", [{"mode": "ask"}])])
def test_langflow_is_told_when_the_agent_may_pause(flow, edit, name, value):
    from lfx.graph import Graph
    from lfx.run.hitl import flow_has_blocking_pausing_node

    def may_pause(fields):
        saved = flow()
        saved.nodes["DeepAgent-1"]["data"]["node"]["template"] = fields
        return flow_has_blocking_pausing_node(Graph.from_payload(json.loads(json.dumps(saved.document()))))

    assert may_pause(edit(name, value))
    assert not may_pause(edit(name, []))


async def test_lists_of_tools_can_mean_all_some_or_none(flow, run, provider):
    helpers = [
        RESEARCHER | {"tools": ""},
        dict.fromkeys(RESEARCHER, ""),
        {"name": "writer", "description": "Writes.", "system_prompt": "You are the writer.", "tools": " none"},
    ]
    provider.script(task("researcher"), task("writer"))
    provider.script("Found.", to="the researcher")
    await run(flow(subagents=helpers, lead_tools=["none"], require_approval=[""]).add_calculator())
    assert [request.tools for request in provider.requests[:4]] == [["task"], ["evaluate_expression"], ["task"], []]


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (
            {"subagents": [RESEARCHER | {"description": ""}]},
            "Subagents (subagents[0].description): a value is required",
        ),
        ({"approver": "owner"}, "Who approves (approver): Langflow can ask only"),
        ({"require_approval": ["refnd"]}, "Ask before (require_approval)"),
        ({"max_model_calls": -1}, "Model call limit (max_model_calls): this needs a number of 1 or more"),
        ({"system_prompt": "{{ nobody }}"}, "System prompt (system_prompt)"),
        (
            {"permissions": [{"paths": "/a", "mode": "dney"}]},
            "Permissions (permissions[0].mode): 'dney' is not allowed",
        ),
        ({"max_cost_usd": 1, "fallback_model": "homemade"}, "Cost limit (USD) (max_cost_usd)"),
        ({"prices": {"homemade": {"input": "free"}}}, "prices.homemade.input"),
        ({"skills": ["skills"]}, "Skills (skills): Langflow keeps flows out of the server's folders"),
        (
            {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "files"},
            "Root folder (filesystem_root_dir): Langflow keeps flows out",
        ),
    ],
)
async def test_an_invalid_setting_is_named_in_langflows_error(flow, run, provider, settings, error):
    with pytest.raises(Exception, match=re.escape(error)):
        await run(flow(**settings))
    assert error in run.shown_errors()[0]
    assert provider.requests == []


async def test_a_missing_model_is_named_in_langflows_error(flow, run):
    with pytest.raises(Exception, match="Language Model handle"):
        await run(flow().remove("Model-llm"))
    assert run.shown_errors() == ["No model is connected. Connect one to the Language Model handle."]


async def test_a_price_makes_a_cost_limit_possible(flow, run):
    prices = {"homemade": {"input": 1, "output": 1}}
    assert (await run(flow(max_cost_usd=1, fallback_model="homemade", prices=prices))).message.text == "ok"


async def test_langflows_own_switches_decide_on_folders_and_the_shell(flow, run, provider, tmp_path, monkeypatch):
    from lfx.services.deps import get_settings_service

    monkeypatch.setattr(get_settings_service().settings, "restrict_local_file_access", False)
    monkeypatch.setattr(get_settings_service().settings, "block_code_interpreter_components", True)
    disk = {
        "enable_filesystem": True,
        "filesystem_backend": "filesystem",
        "filesystem_root_dir": str(tmp_path / "root"),
    }
    provider.script(call("write_file", file_path="/a.md", content="kept"))
    await run(flow(**disk))
    assert (tmp_path / "root/a.md").read_text() == "kept"
    with pytest.raises(Exception, match=r"Shell \(enable_execute\): Langflow does not allow it"):
        await run(flow(**disk, enable_execute=True))
