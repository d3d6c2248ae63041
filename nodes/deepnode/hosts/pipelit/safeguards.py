"""Finds the nodes that would lose a safeguard under Pipelit's own Deep Agent."""

import json
import os
import subprocess
import sys
from pathlib import Path

_SAFEGUARDS = ("require_approval", "tool_rules", "permissions", "max_cost_usd", "max_total_tokens", "max_model_calls")
# In a process of its own, where Pipelit's settings say which database it is.
_LIST_AGENTS = """
import json
from database import SessionLocal
from models import WorkflowNode
with SessionLocal() as database:
    nodes = database.query(WorkflowNode).filter(WorkflowNode.component_type == "deep_agent")
    print(json.dumps([[node.workflow.slug, node.node_id, node.component_config.extra_config] for node in nodes]))
"""
_SECONDS = 60


def guarded_nodes(platform: Path) -> list[str] | None:
    """A line about each. None if Pipelit's database cannot be read."""
    try:
        command, environment = [sys.executable, "-c", _LIST_AGENTS], os.environ | {"PYTHONPATH": str(platform)}
        done = subprocess.run(command, cwd=platform, env=environment, capture_output=True, timeout=_SECONDS, check=True)
        agents = json.loads(done.stdout.splitlines()[-1])
    except (subprocess.SubprocessError, OSError, ValueError, IndexError):
        return None
    return [
        f"'{node}' in the workflow '{slug}': {', '.join(kept)}"
        for slug, node, extra in agents
        if (kept := [name for name in _SAFEGUARDS if (extra or {}).get(name)])
    ]
