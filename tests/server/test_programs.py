"""The server has an event loop of its own kind, which starts programs in its own way."""

import shlex
import sys

from deepnode.agent.shell.bubblewrap import sandbox_trouble
from tests.support.nodes import model_config, workflow
from tests.support.replies import call, calls
from tests.support.server import TOKEN
from tests.support.servers import missing


def test_the_shell_sees_none_of_the_servers_environment_and_is_stopped_in_time(server, provider):
    if trouble := sandbox_trouble():
        missing(trouble)
    server.restart(UNKNOWN_TO_DEEPNODE="swordfish")
    agent = {"enable_filesystem": True, "filesystem_backend": "filesystem", "enable_execute": True}
    server.put(workflow(model_config(provider), agent))
    look = call("execute", command="env; cat /proc/[0-9]*/environ | tr '\\0' '\\n'; echo looked")
    provider.script(calls(look, call("execute", command="sleep 600", timeout_seconds=1)))
    assert server.send()["status"] == "completed"
    seen, slept = provider.last.results
    assert "looked" in seen
    assert "swordfish" not in seen
    assert TOKEN not in seen
    assert "DEEPNODE" not in seen
    assert "ran for more than 1 s" in slept


def test_an_mcp_program_serves_a_run(server, provider):
    document = workflow(model_config(provider), tools=["mcp_server"])
    document["nodes"][-1]["config"] = {"command": shlex.join([sys.executable, "-m", "mcp_server_time"])}
    server.put(document)
    provider.script(call("get_current_time", timezone="Asia/Tokyo"))
    assert server.send()["status"] == "completed"
    assert "+09:00" in provider.last.results[0]
