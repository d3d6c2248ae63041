"""Reads a Pipelit node's `extra_config` as our settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from deepnode import DEEP_AGENT, Problem

# Not for the agent. Pipelit's form writes some of them into every agent.
_HOST_KEYS = (
    "allow_network",
    "compacting",
    "compacting_keep",
    "compacting_trigger",
    "inactivity_timeout",
    "max_wall_time",
    "use_deepnode",
    "use_native_search",
    "workspace_id",
)
SHELL = "execute"


@dataclass(frozen=True)
class Settings:
    config: dict[str, Any]
    rendered: tuple[str, ...] = ()
    """Pipelit has rendered the templates. `config` refers to their text, which is never rendered again."""
    input_text: str = ""
    uses_workspace: bool = False
    uses_shell: bool = False

    def template_values(self) -> dict[str, Any]:
        return {"pipelit": {"rendered": self.rendered}}


def _given(extra: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip(): value for key, value in extra.items() if value not in (None, "")}


def read_settings(extra: Mapping[str, Any], system_prompt: str) -> Settings:
    given = _given(extra)
    config = {key: value for key, value in given.items() if key not in _HOST_KEYS}
    # Its form has no switch for files: every canvas made with it has a workspace and a shell.
    is_unswitched = "enable_filesystem" not in config
    config.setdefault("enable_filesystem", True)
    if is_unswitched or "workspace_id" in given:
        config.setdefault("filesystem_backend", "filesystem")
    try:
        config = DEEP_AGENT.config.model_validate(config).model_dump(exclude_unset=True)
    except ValueError:
        return Settings(config)  # The build explains each mistake.

    uses_workspace = config["enable_filesystem"] and config.get("filesystem_backend") == "filesystem"
    # Where a shell cannot be, `enable_execute` stays in the settings, and the build says why not.
    may_have_shell = uses_workspace and not config.get("permissions")
    uses_shell = may_have_shell and config.pop("enable_execute", is_unswitched)
    helpers = config.get("subagents", [])
    if uses_shell:
        # Pipelit's shell comes as a wired tool, but like ours it is there for every agent.
        for chosen in (config.get("lead_tools"), *(helper.get("tools") for helper in helpers)):
            if chosen is not None:
                chosen.append(SHELL)

    config["system_prompt"] = "\n\n".join(filter(None, [system_prompt, config.get("system_prompt")]))
    rendered = tuple(agent["system_prompt"] for agent in (config, *helpers))
    for index, agent in enumerate((config, *helpers)):
        agent["system_prompt"] = f"{{{{ pipelit.rendered[{index}] }}}}"
    return Settings(config, rendered, config.pop("input_template", ""), uses_workspace, uses_shell)


def conflicts(extra: Mapping[str, Any]) -> Iterator[Problem]:
    """Settings that Pipelit's sandbox or a chosen workspace would silently overrule, or that would overrule it."""
    given = _given(extra)
    if given.get("shell_packages"):
        yield Problem("the shell is Pipelit's own. Remove this, and install them in its workspace.", "shell_packages")
    if "workspace_id" not in given or str(given.get("enable_filesystem", True)).strip().casefold() == "false":
        return
    if "filesystem_root_dir" in given:
        yield Problem(
            "the chosen workspace is the root folder. Remove this, or choose no workspace.", "filesystem_root_dir"
        )
    if str(given.get("filesystem_backend", "filesystem")).strip().casefold() != "filesystem":
        yield Problem(
            "the chosen workspace would not be used. Remove this, or choose no workspace.", "filesystem_backend"
        )
