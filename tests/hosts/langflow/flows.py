"""Flows as Langflow's editor saves them, and the settings that keep Langflow on this machine."""

import json
from copy import deepcopy
from pathlib import Path

AGENT = "ext:deepnode:DeepAgentComponent@official"
OFFLINE = ["-P", Path(__file__).with_name("offline.py")]
FLOW_ID = "7b0c7a52-3f0e-4c55-9a0e-6f1d2c3b4a59"
MODEL = [{"name": "gpt-4o-mini", "provider": "OpenAI", "metadata": {}}]
RESEARCHER = {"name": "researcher", "description": "Works out figures.", "system_prompt": "You are the researcher."}


def quiet_environment(folder):
    return {
        "DO_NOT_TRACK": "true",
        "LANGFLOW_MODELS_DEV_REFRESH": "false",
        "LANGFLOW_STORE": "false",
        "LANGFLOW_MCP_COMPOSER_ENABLED": "false",
        "LANGFLOW_SKIP_MCP_AUTO_INIT": "true",
        "LANGFLOW_SSRF_ALLOWED_HOSTS": "127.0.0.1",
        "LANGFLOW_CONFIG_DIR": str(folder),
        "LANGFLOW_SAVE_DB_IN_CONFIG_DIR": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "XDG_CACHE_HOME": str(folder / "cache"),
    }


class Flow:
    """Chat Input, a Language Model and the Deep Agent, which answers to a Chat Output."""

    def __init__(self, palette, **settings):
        self._palette = {kind: node for section in palette.values() for kind, node in section.items()}
        self.nodes, self.edges = {}, []
        self.add("ChatInput-in", "ChatInput", (0, 420))
        self.add("Model-llm", "LanguageModelComponent", (0, -120), model=MODEL)["selected_output"] = "model_output"
        self.add("DeepAgent-1", AGENT, (420, 0), **settings)
        self.add("ChatOutput-out", "ChatOutput", (840, 560))
        self.connect("ChatInput-in", "message", "input_value")
        self.connect("Model-llm", "model_output", "llm")
        self.connect("DeepAgent-1", "response", "input_value", "ChatOutput-out")

    def add(self, node_id, kind, place=(0, 0), **values):
        node = deepcopy(self._palette[kind])
        for name, value in values.items():
            node["template"][name]["value"] = value
            if name == "api_key":
                node["template"][name]["load_from_db"] = False  # It would be taken for a variable's name.
        data = {"id": node_id, "type": kind, "node": node, "showNode": not kind.startswith("Chat")}
        position = dict(zip("xy", place, strict=True))
        self.nodes[node_id] = {"id": node_id, "type": "genericNode", "position": position, "data": data}
        return data

    def add_calculator(self, **action):
        """Langflow's own, in tool mode. Its tool is `evaluate_expression`."""
        node = self.add("Calculator-tool", "CalculatorComponent", (0, 520))["node"]
        toolset = {"name": "component_as_tool", "display_name": "Toolset", "method": "to_toolkit", "types": ["Tool"]}
        node |= {"tool_mode": True, "outputs": [{**node["outputs"][0], **toolset, "selected": "Tool"}]}
        row = {"name": "evaluate_expression", "description": "Calculates.", "tags": ["evaluate_expression"]}
        field = {"name": "tools_metadata", "display_name": "Actions", "type": "tools", "show": True}
        node["template"]["tools_metadata"] = {**field, "value": [{**row, "status": True, **action}]}
        self.connect("Calculator-tool", "component_as_tool", "tools")
        return self

    def with_model(self, component, **values):
        """One of a bundle, in place of the Language Model."""
        kind = next(kind for kind in self._palette if component in kind)
        self.remove("Model-llm").add("Model-llm", kind, (0, -120), **values)["selected_output"] = "model_output"
        self.connect("Model-llm", "model_output", "llm")
        return self

    def has(self, component):
        return any(component in kind for kind in self._palette)

    def streaming(self):
        self.nodes["Model-llm"]["data"]["node"]["template"]["stream"]["value"] = True
        return self

    def connect(self, source, output, field, target="DeepAgent-1"):
        giver, taker = self.nodes[source]["data"], self.nodes[target]["data"]["node"]["template"][field]
        types = next(each["types"] for each in giver["node"]["outputs"] if each["name"] == output)
        handles = {
            "sourceHandle": {"dataType": giver["type"], "id": source, "name": output, "output_types": types},
            "targetHandle": {
                "fieldName": field,
                "id": target,
                "inputTypes": taker["input_types"],
                "type": taker["type"],
            },
        }
        as_text = {key: json.dumps(each, separators=(",", ":")).replace('"', "œ") for key, each in handles.items()}
        self.edges.append({"id": f"{source}-{field}", "source": source, "target": target, "data": handles, **as_text})

    def remove(self, node_id):
        del self.nodes[node_id]
        self.edges = [edge for edge in self.edges if node_id not in (edge["source"], edge["target"])]
        return self

    def document(self):
        return {"id": FLOW_ID, "name": "Research", "data": {"nodes": list(self.nodes.values()), "edges": self.edges}}
