"""A run's trace in a real Phoenix."""

import os
import subprocess

import httpx
import pytest

from tests.support.servers import free_port, is_listening, wait_until
from tests.support.traces import delegating

PROGRAM = os.environ.get("DEEPNODE_TEST_PHOENIX")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="opt-in: set DEEPNODE_TEST_PHOENIX to the program `phoenix`")

PROJECTS = """{ projects { edges { node {
    traceCount
    tokenCountTotal
    spans(first: 100) { edges { node { name spanKind parentId cumulativeTokenCountTotal } } }
    sessions(first: 10) { edges { node { sessionId } } }
} } } }"""


@pytest.fixture
def phoenix(tmp_path):
    port = free_port()
    environment = {
        "HOME": str(tmp_path),
        "PHOENIX_WORKING_DIR": str(tmp_path / "phoenix"),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_TELEMETRY_ENABLED": "false",
    }
    with subprocess.Popen([PROGRAM, "serve"], env=environment, cwd=tmp_path) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port), 240)
            assert process.poll() is None, "Phoenix did not start."
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_phoenix_shows_a_run_with_a_subagent_and_a_pause_as_one_trace_with_its_tokens(phoenix, server, provider):
    def project():
        answer = httpx.post(f"{phoenix}/graphql", json={"query": PROJECTS}, timeout=60).json()
        return answer["data"]["projects"]["edges"][0]["node"]

    def spans():
        return [edge["node"] for edge in project()["spans"]["edges"]]

    server.restart(OTEL_EXPORTER_OTLP_ENDPOINT=phoenix)
    server.put(delegating(provider))
    waiting = server.send(user="ada")
    wait_until(spans)
    server.restart()
    server.decide(waiting)
    total = server.run(waiting)["usage"]["total_tokens"]
    # Phoenix adds up a project's tokens a little after it has stored the spans.
    wait_until(lambda: len(spans()) == 11 and project()["tokenCountTotal"] > waiting["usage"]["total_tokens"])
    (root,) = [span for span in spans() if not span["parentId"]]
    assert project()["traceCount"] == 1
    assert project()["tokenCountTotal"] == root["cumulativeTokenCountTotal"] == total == 770
    assert {span["spanKind"] for span in spans()} == {"chain", "agent", "llm", "tool"}
    assert project()["sessions"]["edges"] == [{"node": {"sessionId": "ada:helper"}}]
