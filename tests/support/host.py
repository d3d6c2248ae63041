"""A host in a process of its own, for tests that kill it. Arguments: provider URL, settings and state, as JSON."""

import json
import os
import sys
import time
from pathlib import Path

from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

from deepnode import build_deep_agent


def logged_tool(name, log, *, hangs=False, **flags):
    """Appends its name to the log file each time that it starts."""

    def run() -> str:
        with log.open("a") as file:
            file.write(f"{name}\n")
        time.sleep(600 if hangs else 0)
        return f"{name} done"

    return StructuredTool.from_function(run, name=name, description=name, metadata=flags)


def logged_tools(log, *, hang=False):
    return [
        logged_tool("quick", log),
        logged_tool("pay", log, hangs=hang),
        logged_tool("peek", log, hangs=hang, read_only=True),
    ]


if __name__ == "__main__":
    url, config, state = sys.argv[1], *map(json.loads, sys.argv[2:])
    model = ChatOpenAI(model="gpt-4o-mini", base_url=url, api_key="no-key")
    tools = logged_tools(Path(os.environ["DEEPNODE_HOME"]).parent / "tools.log", hang=True)
    build_deep_agent(config, model=model, tools=tools, node_id="agent", workflow_id="flow")(state)
