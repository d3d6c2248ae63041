import asyncio
import codecs
import json
import os
import shlex
import sys
from importlib.util import find_spec

import pytest

from deepnode import ConfigError
from deepnode.spec.control import Control
from deepnode.workflow.validation import validate
from tests.support.nodes import add_step, model_config
from tests.support.replies import call, calls
from tests.support.servers import ROOT, free_port, missing, running, wait_until
from tests.support.site import KEY, Answer, store_key, with_tool

NOTES = [sys.executable, str(ROOT / "tests/support/mcp_notes.py")]
TIME = shlex.join([sys.executable, "-m", "mcp_server_time"])


@pytest.fixture(autouse=True)
def installed():
    if not (find_spec("mcp") and find_spec("mcp_server_time")):
        missing("the mcp extra and mcp-server-time")


@pytest.fixture
def url(tmp_path):
    port = free_port()
    with running([*NOTES, str(port)], port, tmp_path / "mcp.log"):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.fixture
def current_url(tmp_path):
    port = free_port()
    with running([*NOTES, str(port), "current"], port, tmp_path / "mcp.log"):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.fixture
def sse_url(tmp_path):
    port = free_port()
    with running([*NOTES, str(port), "sse"], port, tmp_path / "mcp.log"):
        yield f"http://127.0.0.1:{port}/sse"


@pytest.fixture(params=["stdio", "url", "current_url", "sse_url"])
def notes(request):
    kind = request.param
    return {"command": shlex.join(NOTES)} if kind == "stdio" else {"url": request.getfixturevalue(kind)}


@pytest.fixture
def failure(send, provider):
    async def run(**config):
        ended = await send(with_tool(provider, "mcp_server", **config))
        assert (ended.status, provider.requests) == ("failed", [])
        return ended.error

    return run


def python(code):
    return shlex.join([sys.executable, "-c", code])


def assert_ended(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_the_published_time_server_answers_and_refuses(use, provider):
    convert = call("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    asked = [call("get_current_time", timezone="Nowhere"), convert]
    refusal, told = await use("mcp_server", *asked, command=TIME, args=["--local-timezone", "Asia/Kathmandu"])
    assert "Invalid timezone" in refusal
    assert "T21:00:00+09:00" in told
    assert "Use 'Asia/Kathmandu' as local" in str(provider.last.body["tools"])


async def test_only_the_chosen_tools_are_offered(use, provider):
    unknown = call("get_current_time", timezone="UTC")
    (told,) = await use("mcp_server", unknown, "Sorry.", command=TIME, tools=["convert_time"])
    assert provider.last.tools == ["convert_time"]
    assert "no tool named" in told


async def test_a_tool_that_the_server_lacks_gets_a_suggestion(failure):
    assert "Did you mean 'convert_time'" in await failure(command=TIME, tools=["convert_tme"])


@pytest.mark.parametrize(
    ("notes", "revision"),
    [("stdio", "2026-07-28"), ("current_url", "2026-07-28"), ("url", "2025-11-25")],
    indirect=["notes"],
)
async def test_the_newest_revision_that_the_server_has_is_spoken(use, notes, revision):
    (told,) = await use("mcp_server", call("about"), **notes)
    assert json.loads(told)["revision"] == revision


@pytest.mark.parametrize("notes", ["stdio", "url", "sse_url"], indirect=True)
async def test_one_connection_serves_a_run_and_the_next_run_has_its_own(send, provider, notes):
    document = add_step(with_tool(provider, "mcp_server", trusted=True, **notes), "second", ["agent"])
    document["edges"].append({"source": "mcp_server", "target": "second", "label": "tool"})
    for _ in range(2):
        provider.script(call("note", text="a"), call("note", text="b"), "One.", call("note", text="c"), "Two.")
        assert (await send(document)).output == "Two."
        assert provider.last.results[-1] == "a,b,c"


async def test_a_program_gets_its_variables_and_key_and_ends_with_the_run(use, storage, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_OF_THE_HOST", "not for it")
    config = {"env": {"NOTES_MODE": "quiet"}, "credential": store_key(storage, "mcp"), "credential_env": "NOTES_KEY"}
    deploy = call("deploy", config="a", runtime="b", run_manager="c")
    told, deployed = await use("mcp_server", call("about"), deploy, command=shlex.join(NOTES), **config)
    about = json.loads(told)
    assert (about["env"], about["folder"]) == ({"NOTES_MODE": "quiet", "NOTES_KEY": "[secret]"}, str(tmp_path))
    assert deployed == "a b c"
    assert_ended(about["pid"])


async def test_an_address_gets_its_key_as_a_bearer_token(use, storage, url):
    (told,) = await use("mcp_server", call("about"), url=url, credential=store_key(storage, "http", url))
    assert json.loads(told)["authorization"] == "Bearer [secret]"


@pytest.mark.parametrize("config", [{"command": TIME, "credential_env": "KEY"}, {}])
async def test_a_key_for_one_address_is_given_to_nothing_else(send, provider, storage, site, config):
    config = config or {"url": f"{site.url}/other"}
    with pytest.raises(ConfigError, match="was stored for"):
        await send(
            with_tool(provider, "mcp_server", credential=store_key(storage, "http", f"{site.url}/mcp"), **config)
        )
    assert site.visits == []


async def test_a_server_that_dies_is_an_error_for_the_model(use, notes):
    died, after = await use("mcp_server", call("die"), call("note", text="a"), **notes)
    assert "may or may not have taken effect" in died
    assert after.startswith("Error: ")


async def test_a_program_that_does_not_exist_is_named(failure, tmp_path):
    error = await failure(command=str(tmp_path / "absent"))
    assert "command" in error
    assert "No such file" in error
    assert "absent" in error


async def test_a_program_that_fails_is_quoted_without_its_key(failure, storage):
    command = python("import os, sys; sys.exit(os.environ['KEY'] + '.' * 470 + 'is not a valid key')")
    error = await failure(command=command, credential=store_key(storage, "mcp"), credential_env="KEY")
    assert "is not a valid key" in error
    assert KEY[-10:] not in error


async def test_a_program_that_says_nothing_meets_the_time_limit(failure, monkeypatch):
    for module in ("mcp_transports", "mcp_client"):
        monkeypatch.setattr(f"deepnode.catalog.{module}.START_SECONDS", 0.2)
    assert "no answer within 0.2 s" in await failure(command=python("import sys; sys.stdin.read()"))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "connection"),
        (Answer(status=401), "401"),
        (Answer(status=404), "404"),
        (Answer("<html>Welcome</html>", headers={"content-type": "text/html"}), "text/html"),
    ],
)
async def test_an_address_that_is_no_mcp_server_says_why(failure, site, answer, cause, monkeypatch):
    monkeypatch.setattr("deepnode.catalog.mcp_transports.START_SECONDS", 10)
    site.pages["/"] = answer
    assert cause in await failure(url=site.url if answer else f"http://127.0.0.1:{free_port()}")


async def test_a_stop_ends_a_program_that_is_still_starting(send, provider, tmp_path):
    command = python("import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(60)")
    control, file = Control(), tmp_path / "pid"
    run = asyncio.create_task(send(with_tool(provider, "mcp_server", command=command), control=control))
    pid = await asyncio.to_thread(wait_until, lambda: file.exists() and file.read_text())
    control.stop.set()
    assert (await run).status == "stopped"
    assert_ended(int(pid))


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({}, "either a command or a URL"),
        ({"command": "a", "url": "http://localhost/mcp"}, "either a command or a URL"),
        ({"command": "a 'b"}, "quote is not closed"),
        ({"command": "a", "credential": "key"}, "name the variable"),
    ],
)
def test_settings_that_cannot_work_are_refused(provider, config, problem):
    with pytest.raises(ConfigError, match=problem):
        validate(with_tool(provider, "mcp_server", **config))


ODD = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_odd.py")])


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
async def test_every_kind_of_result_and_schema_reaches_the_model(send, provider, kind):
    kinds = ["structured", "summed_up", "repeated", "image", "audio", "link", "text_file", "file"]
    odd = [call("odd_names", filter="a"), call("dead_reference", a=1), call("choice", b="x"), call("tree", child={})]
    provider.script(calls(*(call("result", kind=each) for each in kinds), *odd))
    document = with_tool(provider, "mcp_server", command=ODD)
    document["nodes"][1]["config"] = model_config(provider, kind)
    run = await send(document)
    assert run.status == "completed", run.error
    structured, summed_up, repeated, image, audio, link, text_file, file, *echoes = provider.last.results
    assert all(text.count("42") == 1 for text in (structured, summed_up, repeated))
    assert "image/png" in image and "iVBORw0KGgo" in json.dumps(provider.last.body)
    assert "audio/mpeg" in audio and "file:///a.png (Chart" in link and text_file == "Inside."
    assert ".csv" in file and "read_file" in provider.last.tools
    assert "$filter" in json.dumps(provider.last.body) and not any("Error" in text for text in echoes)


async def test_an_address_keeps_its_query_and_last_slash_and_gets_headers(failure, site):
    await failure(url=f"{site.url}/mcp/?team=blue", headers={"X-Team": "blue"})
    assert (site.visits[0].path, site.visits[0].headers["x-team"]) == ("/mcp/?team=blue", "blue")


async def test_a_result_past_the_limit_is_refused_and_the_connection_goes_on(use, notes):
    asked = [call("note", text="a"), call("dump", megabytes=20), call("dump", megabytes=1), call("note", text="b")]
    _, refused, allowed, noted = await use("mcp_server", *asked, **notes)
    assert refused == "Error: the result is larger than the limit of 10 MB. Ask for less at a time."
    assert "One line of text, é." in allowed
    assert noted == "a,b"


@pytest.mark.parametrize(
    "message",
    [
        '{"jsonrpc":"2.0","id":7,"result":{"id":1,"text":"%s"}}',
        '{"result": {"id": 1, "text": "%s"}, "id": 7, "jsonrpc": "2.0"}\r',
    ],
    ids=["id first", "id last"],
)
def test_the_refusal_answers_the_right_call_wherever_the_server_puts_its_id(message):
    from deepnode.catalog.mcp_limit import STDIO_ENCODING

    sent = (message % ("x" * 11_000_000) + '\n{"next": "é"}\n').encode()
    pieces = (sent[at : at + 65_536] for at in range(0, len(sent), 65_536))
    refusal, following = map(json.loads, "".join(codecs.iterdecode(pieces, STDIO_ENCODING)).splitlines())
    assert refusal["id"] == 7
    assert "limit" in refusal["error"]["message"]
    assert following == {"next": "é"}
