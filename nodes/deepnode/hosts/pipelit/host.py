"""All that the adapter uses of Pipelit, by name. Pipelit is no package: these exist only inside its processes."""

from importlib import import_module
from typing import Any

_NAMES = {
    "components": ("get_component_factory", "register"),
    "components._agent_shared": (
        "_build_backend",
        "_compute_skill_path_mapping",
        "_get_ai_model_extra",
        "_publish_tool_status",
        "_resolve_skills",
    ),
    "config": ("BASE_DIR", "get_pipelit_dir"),
    "database": ("SessionLocal",),
    "models.execution": ("WorkflowExecution",),
    "models.node": ("BaseComponentConfig", "WorkflowEdge", "WorkflowNode"),
    # It registers Pipelit's own declarations, which has to happen before ours.
    "schemas.node_type_defs": ("PortDefinition", "register_node_type"),
    "schemas.node_types": ("get_node_type",),
    "services.activity_watchdog": ("ActivityWatchdog", "DEFAULT_INACTIVITY_TIMEOUT", "DEFAULT_MAX_WALL_TIME"),
    "services.llm": ("resolve_credential_for_node", "resolve_llm_for_node"),
    "services.orchestrator": ("_publish_event", "_redis", "load_state", "save_state"),
    "services.token_usage": ("merge_usage",),
    "services.web_search": ("resolve_web_search_tools",),
    "ws.broadcast": ("broadcast",),
}
_HOMES = {name.lstrip("_"): (module, name) for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    module, attribute = _HOMES[name]
    return getattr(import_module(module), attribute)


def trouble() -> str | None:
    """What is missing from a Pipelit that was changed without a new version number."""
    for name, (module, attribute) in _HOMES.items():
        try:
            __getattr__(name)
        except (ImportError, AttributeError):
            return f"deepnode needs {module}.{attribute}, which this Pipelit lacks"
    return None
