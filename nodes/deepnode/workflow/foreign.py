"""Files from other programs that people try to import."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from deepnode.credentials.pasted_secrets import secrets_in, settings_with_secrets, without_secrets

_REBUILD = "which deepnode cannot run. Begin with a starter, and copy the prompt and the tools' settings into it."


def why_not_ours(document: Mapping[str, Any]) -> str:
    """For a document without a format."""
    if "connections" in document and "nodes" in document:
        return f"This is an n8n workflow, {_REBUILD}"
    if isinstance(document.get("data"), Mapping) and "nodes" in document["data"]:
        return "This is a Langflow flow. To use the Deep Agent in it, install deepnode's component in Langflow."
    if document.get("kind") == "app" and "app" in document:
        return f"This is a Dify app, {_REBUILD}"
    return "This is not a deepnode workflow: it has no 'format'. Import a file that deepnode has exported."


def with_mcp_servers_as_nodes(document: Any) -> Any:
    """The list of servers that MCP clients keep becomes a workflow of nodes. Its description says what was left out."""
    servers = document.get("mcpServers", document.get("servers")) if isinstance(document, Mapping) else None
    if not isinstance(servers, Mapping) or "format" in document:
        return document
    nodes, left_out = [], []
    for number, (name, given) in enumerate(servers.items(), 1):
        config, secrets = _settings(given if isinstance(given, Mapping) else {})
        node_id = f"{re.sub(r'[^A-Za-z0-9]+', '_', str(name))[:40]}_{number}"
        nodes.append({"id": node_id, "type": "mcp_server", "label": str(name), "config": config})
        left_out += [f"{secret} of {name}" for secret in secrets]
    note = f"Secrets are not imported, so add these as keys: {', '.join(left_out)}." if left_out else ""
    return {"format": 1, "id": "mcp_servers", "name": "MCP servers", "description": note, "nodes": nodes}


def _settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    config: dict[str, Any] = {"url": given.get("url") or given.get("serverUrl"), "args": given.get("args")}
    config["command"] = given.get("command") and shlex.quote(str(given["command"]))
    secrets = []
    for setting in ("env", "headers"):
        pairs = given[setting] if isinstance(given.get(setting), Mapping) else {}
        hidden = [name for name, value in pairs.items() if secrets_in({name: value})]
        config[setting] = {name: value for name, value in pairs.items() if name not in hidden}
        config["credential_env"] = config.get("credential_env") or (setting == "env" and next(iter(hidden), None))
        secrets += hidden
    secrets += [f"the one in the {setting}" for setting in settings_with_secrets(config)]
    return {setting: value for setting, value in without_secrets(config).items() if value}, secrets
