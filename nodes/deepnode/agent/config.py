"""The deep_agent node's settings. Forms, schemas and the reference page derive from these."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from deepnode.spec import limits
from deepnode.spec.config import Hint, Name, NodeConfig, Trimmed
from deepnode.spec.json_schema import checked_schema

_BACKENDS = {"state": "For one message", "filesystem": "On disk, shared by all users", "store": "For each user"}


class SubagentConfig(NodeConfig):
    """A helper that the main agent can hand a task to."""

    name: Name = Field(max_length=64, title="Name", description="What the main agent calls it. Unique.")
    description: Annotated[Name, Hint("text")] = Field(
        title="Description", description="Tells the main agent when to use it."
    )
    system_prompt: Annotated[Name, Hint("template")] = Field(title="System prompt", description="Its instructions.")
    model: Annotated[Trimmed, Hint("model")] = Field("", title="Model", description="Empty means the wired model.")
    tools: Annotated[list[Name] | None, Hint("tools")] = Field(
        None, title="Tools", description="The wired tools that it may call. Left out means all."
    )


class PermissionRule(NodeConfig):
    """What may be done with some paths."""

    paths: list[Name] = Field(min_length=1, title="Paths", description="Patterns, such as `/src/**` or `*.env`.")
    operations: list[Literal["read", "write"]] = Field(
        ["read", "write"], min_length=1, title="Operations", description="`write` covers editing and deleting."
    )
    mode: Literal["allow", "deny", "ask"] = Field(title="Mode", description="`ask` waits for a person's decision.")


class AgentConfig(NodeConfig):
    """The settings of a Deep Agent."""

    system_prompt: Annotated[str, Hint("template")] = Field(
        "",
        title="System prompt",
        description="The agent's instructions. `{{ trigger.text }}` and the like insert values.",
    )
    conversation_memory: bool = Field(
        False,
        title="Memory",
        description="Remembers the conversation from one message to the next.",
    )
    enable_todos: bool = Field(False, title="Planning", description="Keeps a todo list for longer work.")
    enable_filesystem: bool = Field(False, title="Files", description="Can read, write, edit, search and delete files.")
    filesystem_backend: Annotated[
        Literal["state", "filesystem", "store"], Hint(show_when={"enable_filesystem": True}, labels=_BACKENDS)
    ] = Field(
        "state",
        title="Keep files",
        description="Where files live, and so how long they last and who sees them.",
    )
    filesystem_root_dir: Annotated[
        Trimmed,
        Hint(
            "folder",
            show_when={"enable_filesystem": True, "filesystem_backend": "filesystem"},
            grants="Reads and writes the folder",
        ),
    ] = Field(
        "",
        title="Root folder",
        description="The agent reaches nothing outside it. Empty means this node's own folder in the data directory.",
    )
    subagents: list[SubagentConfig] = Field(
        [],
        max_length=limits.SUBAGENTS,
        title="Subagents",
        description="Helpers with their own prompt and context, to which the agent hands work.",
    )
    require_approval: Annotated[list[Name], Hint("all_tools")] = Field(
        [], title="Ask before", description="Tools that wait for a person's decision, in subagents too."
    )
    enable_triage: Annotated[bool, Hint(group="Research")] = Field(
        False, title="Triage", description="One short call decides whether a message needs no tools, one round, or all."
    )
    enable_grading: Annotated[bool, Hint(group="Research")] = Field(
        False, title="Grading", description="Drops irrelevant lookup results, searches once more, and flags a gap."
    )
    enable_reflection: Annotated[bool, Hint(group="Research")] = Field(
        False,
        title="Reflection",
        description="Takes stock around each lookup, repeats none, and is sent back once if todos are open.",
    )
    lookup_tools: Annotated[list[Name], Hint("tools", group="Research")] = Field(
        ["web_search"], title="Lookups", description="The tools that grading and reflection treat as lookups."
    )
    utility_model: Annotated[Trimmed, Hint("model", group="Research")] = Field(
        "", title="Utility model", description="A cheaper model for triage, grading and summaries."
    )
    skills: Annotated[list[Name], Hint(group="Workspace", grants="Reads skills from")] = Field(
        [], title="Skills", description="Folders of `SKILL.md` skills. They are read-only, and loaded on demand."
    )
    memory_files: Annotated[list[Name], Hint(group="Workspace")] = Field(
        [],
        title="Memory files",
        description="Paths of files that are always in the prompt. The agent edits them, and each user has their own.",
    )
    permissions: Annotated[list[PermissionRule], Hint(group="Workspace")] = Field(
        [], title="Permissions", description="Rules for paths, in subagents too. The first that matches wins."
    )
    enable_execute: Annotated[bool, Hint(group="Workspace", grants="Runs shell commands in a sandbox")] = Field(
        False, title="Shell", description="Runs commands on the root folder, in a sandbox with no network or secrets."
    )
    output_schema: Annotated[dict[str, Any] | None, AfterValidator(checked_schema), Hint("json", advanced=True)] = (
        Field(None, title="Output schema", description="A JSON Schema. The validated answer leaves through `data`.")
    )
    lead_tools: Annotated[list[Name] | None, Hint("tools", advanced=True)] = Field(
        None,
        title="Main agent's tools",
        description="The wired tools that the main agent may call; the rest are for subagents. Left out means all.",
    )
    enable_tool_search: Annotated[bool, Hint(advanced=True)] = Field(
        False,
        title="Load tools on demand",
        description="For many wired tools: the model sees their names, and loads the ones that it needs.",
    )
    initial_files: Annotated[dict[Trimmed, str], Hint("files", True, {"enable_filesystem": True})] = Field(
        {},
        title="Initial files",
        description="Path to text, for files that are there at the start. An existing file is not overwritten.",
    )
    input_template: Annotated[str, Hint("template", advanced=True)] = Field(
        "", title="Input template", description="A template. When set, its text replaces the incoming messages."
    )
    system_prompt_fallback: Annotated[bool, Hint(advanced=True)] = Field(
        True,
        title="Repeat the prompt as user text",
        description="Also puts the prompt at the head of the first user message, for models that ignore "
        "the system role. The copy is never saved.",
    )
    max_model_calls: Annotated[int, Hint(advanced=True, example="100")] = Field(
        100, ge=1, title="Model call limit", description="Per execution, subagents and summaries included."
    )
    max_cost_usd: Annotated[float | None, Hint(advanced=True)] = Field(
        None,
        gt=0,
        title="Cost limit (USD)",
        description="No model call starts once an execution has cost this much.",
    )
    max_total_tokens: Annotated[int | None, Hint(advanced=True)] = Field(
        None,
        gt=0,
        title="Token limit",
        description="No model call starts once an execution has used this many tokens. It needs no price.",
    )
    max_seconds: Annotated[float, Hint(advanced=True)] = Field(
        1800, gt=0, title="Time limit (seconds)", description="Per execution. Waiting for a person does not count."
    )
    context_window: Annotated[int | None, Hint(advanced=True)] = Field(
        None,
        ge=100,
        title="Context window",
        description="In tokens. Older history is summarised before it overflows. "
        "Empty means the model's own, up to 250,000.",
    )
    fallback_model: Annotated[Trimmed, Hint("model", advanced=True)] = Field(
        "", title="Fallback model", description="Takes over mid-run once a model's retries are spent."
    )

    def model_names(self) -> dict[str, str]:
        """The models named in settings, by setting."""
        named = {f"subagents[{index}].model": helper.model for index, helper in enumerate(self.subagents)}
        named |= {"fallback_model": self.fallback_model, "utility_model": self.utility_model}
        return {setting: name for setting, name in named.items() if name}
