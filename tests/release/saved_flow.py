"""Runs a saved Langflow flow under the `lfx` command."""

import json
import os
import subprocess
import sys

from tests.hosts.langflow.flows import OFFLINE, quiet_environment


def run_flow(flow, text, folder, provider):
    """Returns the answer. The data directory is `home` in the folder."""
    (folder / "flow.json").write_text(json.dumps(flow))
    environment = os.environ | quiet_environment(folder) | {"DEEPNODE_HOME": str(folder / "home")}
    environment |= {"OPENAI_API_KEY": "sk-test-langflow-key", "OPENAI_BASE_URL": provider.url}
    command = [sys.executable, *OFFLINE, "lfx", "run", "flow.json", text, "--session-id", "one", "--format", "text"]
    done = subprocess.run(command, cwd=folder, env=environment, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
