"""The client scenarios of the MCP conformance suite, through deepnode's own client. See docs/tested.md."""

import asyncio
import json
import os
import re
from pathlib import Path

import pytest
import yaml

from tests.support.mcp_owner import use_server

SUITE = os.environ.get("DEEPNODE_TEST_MCP_CONFORMANCE")
pytestmark = [pytest.mark.skipif(not SUITE, reason="needs DEEPNODE_TEST_MCP_CONFORMANCE"), pytest.mark.timeout(900)]

# The suite starts a command for each scenario. This one hands it to the test, which has done the imports.
RELAY = """exec 3<>/dev/tcp/127.0.0.1/{port}
printf '%s\\n%s\\n' "$1" "$MCP_CONFORMANCE_CONTEXT" >&3
cat <&3
"""
DO_NOT_APPLY = {"elicitation-sep1034-client-defaults", "sep-2322-client-request-state", "auth/basic-cimd"}


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_the_scenarios_that_a_revision_requires_pass(revision, tmp_path):
    async def play(reader, writer):
        url, context = [(await reader.readline()).decode().strip() for _ in range(2)]
        try:
            writer.write((await use_server(url, json.loads(context or "{}"))).encode())
        finally:
            writer.close()

    async with await asyncio.start_server(play, "127.0.0.1", 0) as relay:
        (script := tmp_path / "relay.sh").write_text(RELAY.format(port=relay.sockets[0].getsockname()[1]))
        command = ["client", "--command", f"bash {script}", "--requirements", revision, "--timeout", "300000"]
        suite = await asyncio.create_subprocess_exec("node", f"{SUITE}/dist/index.js", *command, "-o", tmp_path)
        await suite.wait()

    checks = {
        re.sub(r"-\d{4}-\d\d-\d\dT.*", "", str(file.parent.relative_to(tmp_path))): json.loads(file.read_text())
        for file in tmp_path.rglob("checks.json")
    }
    required = yaml.safe_load(Path(SUITE, "requirements", f"{revision}.yaml").read_text())["client"]
    faults = {
        scenario: [check["id"] for check in checks[scenario] if check["status"] in ("FAILURE", "WARNING")]
        for scenario in set(required) - DO_NOT_APPLY
    }
    assert {scenario: found for scenario, found in faults.items() if found} == {}
