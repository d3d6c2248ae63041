"""What is wired to the node on Pipelit's canvas: its model, tools, web search, skills and workspace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from deepnode import ConfigError, Problem
from deepnode.hosts.pipelit import host
from deepnode.hosts.pipelit.settings import SHELL, Settings


@dataclass(frozen=True)
class Wiring:
    model: BaseChatModel
    prices: Any
    tools: list[BaseTool]
    tool_nodes: dict[str, Any]
    """The canvas node that each tool comes from, by the tool's name."""
    config: dict[str, Any]
    """The settings, with the wired skills and the workspace's folder."""


def read_wiring(node: Any, settings: Settings) -> Wiring:
    try:
        model, credential = host.resolve_llm_for_node(node), host.resolve_credential_for_node(node)
    except ValueError as error:
        _refuse(node, f"connect an AI Model node that has a credential and a model name. ({error})", "model")
    of_model = host.get_ai_model_extra(node)
    with host.SessionLocal() as database:
        wired = list(_wired_tools(node, database))
        native, search = host.resolve_web_search_tools(
            credential, database, use_native_search=of_model.get("use_native_search", False)
        )
    tools, config = [tool for tool, _ in wired] + search, dict(settings.config)
    # Pipelit's editor has no field for it, and empties the one in the agent's Extra Config.
    if window := of_model.get("context_window"):
        config.setdefault("context_window", window)

    skills = host.resolve_skills(node)
    # Pipelit's default folder of skills starts out empty.
    if filled := [path for path in skills if not Path(path).is_dir() or any(Path(path).iterdir())]:
        own = config.get("skills", [])
        config["skills"] = [*filled, *own] if isinstance(own, list) else own
    if settings.uses_workspace:
        try:
            sandbox = host.build_backend(node.component_config.extra_config or {}, skills)
        except (RuntimeError, OSError) as error:
            _refuse(node, f"Pipelit's workspace cannot be opened: {error}", "enable_filesystem")
        config["filesystem_root_dir"] = str(sandbox.cwd)
        if settings.uses_shell:
            tools.append(_shell(sandbox, host.compute_skill_path_mapping(skills)[0]))
    tool_nodes = {tool.name: source for tool, source in reversed(wired)}
    return Wiring(_with_native_tools(model, native), of_model.get("prices"), tools, tool_nodes, config)


def _refuse(node: Any, message: str, setting: str) -> NoReturn:
    raise ConfigError([Problem(message, setting, node.node_id)]) from None


def _wired_tools(node: Any, database: Any) -> Iterator[tuple[BaseTool, Any]]:
    """Pipelit's own look-up drops a tool that cannot be built, and all after it, without a word on the canvas."""
    edges = database.query(host.WorkflowEdge).filter_by(workflow_id=node.workflow_id, target_node_id=node.node_id)
    nodes = database.query(host.WorkflowNode).filter_by(workflow_id=node.workflow_id)
    for edge in edges.order_by(host.WorkflowEdge.id).all():
        source = edge.edge_label in ("tool", "memory") and nodes.filter_by(node_id=edge.source_node_id).first()
        if not source:
            continue
        try:
            built = host.get_component_factory(source.component_type)(source)
        except Exception as error:
            _refuse(node, f"the tool '{source.node_id}' cannot be built: {error}. Correct or remove it.", "tools")
        for tool in built if isinstance(built, list) else [built]:
            if not isinstance(tool, BaseTool):
                _refuse(
                    node, f"'{source.node_id}' is a step, not a tool. Disconnect it from the tools handle.", "tools"
                )
            yield tool, source


def _shell(sandbox: Any, skill_folders: Sequence[str]) -> BaseTool:
    def execute(command: str, timeout_seconds: int = 120) -> str:
        done = sandbox.execute(command, timeout=min(max(timeout_seconds, 1), 3600))
        cut = " The output is cut short." if done.truncated else ""
        report = f"{done.output.rstrip()}\n\nExit code {done.exit_code}.{cut}".lstrip()
        if done.exit_code:
            raise ToolException(report)
        return report

    description = (
        "Runs a shell command in a sandbox. It starts in the folder that is the / of your file tools, so use "
        "relative paths. /uploads and /scratch are not there."
    )
    if skill_folders:
        description += f" The skills' folders are in {', '.join(skill_folders)}."
    return StructuredTool.from_function(execute, name=SHELL, description=description, handle_tool_error=True)


def _with_native_tools(model: Any, native: Sequence[dict[str, Any]]) -> Any:
    """The provider runs these itself, so they go into each step's request and never to the agent."""
    if not native:
        return model
    plain = type(model)

    def bind(self: Any, **options: Any) -> Any:
        return plain.bind(self, **{**options, "tools": [*options.get("tools", ()), *native]})

    searching = type(plain.__name__, (plain,), {"bind": bind, "__module__": __name__})
    return searching(**{field: getattr(model, field) for field in model.model_fields_set})
