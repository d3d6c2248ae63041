"""The deep_agent node's settings. Forms, schemas and the reference page derive from these."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from deepnode.agent.policy.rules import ToolRule
from deepnode.plumbing.json_schema import SCHEMA_EXAMPLE, checked_schema
from deepnode.providers.lineup import TRANSCRIBER
from deepnode.spec import limits
from deepnode.spec.config import Hint, Name, NodeConfig, Trimmed
from deepnode.spec.handover import DEFAULT_TIMEOUT_HOURS
from deepnode.spec.tool_settings import CHOICES
from deepnode.storage.user_folders import checked_folder

_BACKENDS = {
    "state": "For one message",
    "conversation": "For the conversation",
    "store": "For each user",
    "filesystem": "In a folder on disk",
}
_APPROVERS = {"auto": "It depends on who asks", "user": "The person who asked", "owner": "The owner"}
_WHILE_BUSY = {"queue": "Waits for its turn", "steer": "Steers the run"}

# The form's folded sections. Only what a newcomer needs stands outside them.
_MEMORY = "Long-term memory"
_SAFETY = "Safety"
_LIMITS = "Limits"
_PEOPLE = "People"
_RESEARCH = "Research"
_MODELS = "Models"
_WORKSPACE = "Workspace"
_PORTS = "Input and output"
_TOOLS = "Use of tools"

Folder = Annotated[Trimmed, AfterValidator(checked_folder)]


def _checked_package(given: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    with suppress(InvalidRequirement):
        if not Requirement(given).url:
            return given
    raise ValueError(f"'{given}' is not a package. Write one on each line, such as pandas or pandas==2.3.")


class SubagentConfig(NodeConfig):
    """A helper that the main agent can hand a task to."""

    name: Name = Field(max_length=64, title="Name", description="A unique name, by which the main agent calls it.")
    description: Annotated[Name, Hint("text")] = Field(
        title="Description", description="Tells the main agent when to use it."
    )
    system_prompt: Annotated[Name, Hint("template")] = Field(
        title="System prompt", description="The subagent's instructions."
    )
    model: Annotated[Trimmed, Hint("model")] = Field(
        "", title="Model", description="Leave it empty to use the agent's model."
    )
    tools: Annotated[list[Name] | None, Hint("tools")] = Field(
        None, title="Tools", description="The connected tools that it may call. By default, all of them."
    )
    background: bool = Field(
        False,
        title="Work in the background",
        description="The conversation goes on meanwhile, and the report arrives by itself. This needs a server.",
    )


class PermissionRule(NodeConfig):
    """What may be done with some paths."""

    paths: list[Name] = Field(min_length=1, title="Paths", description="Patterns, such as `/src/**` or `*.env`.")
    operations: list[Literal["read", "write"]] = Field(
        ["read", "write"], min_length=1, title="Operations", description="`write` covers editing and deleting."
    )
    mode: Literal["allow", "deny", "ask"] = Field(
        title="Mode", description="With `ask`, a person has to approve each call."
    )


class AgentConfig(NodeConfig):
    """The settings of a Deep Agent."""

    system_prompt: Annotated[str, Hint("template")] = Field(
        "",
        title="System prompt",
        description="The agent's instructions. You can insert values with expressions, such as `{{ trigger.text }}`.",
    )
    conversation_memory: bool = Field(
        False,
        title="Memory",
        description="Remembers the conversation from one message to the next.",
    )
    enable_recall: Annotated[bool, Hint(group=_MEMORY)] = Field(
        False,
        title="Recall",
        description="The agent can search a user's own earlier conversations, from when you turn this on. It needs "
        "Memory. A group, or a caller who names no user, has none.",
    )
    enable_todos: bool = Field(False, title="Planning", description="Keeps a todo list for longer work.")
    enable_filesystem: bool = Field(
        False, title="Files", description="Lets the agent read, write, edit, search and delete files."
    )
    filesystem_backend: Annotated[
        Literal["state", "conversation", "store", "filesystem"],
        Hint(show_when={"enable_filesystem": True}, labels=_BACKENDS),
    ] = Field(
        "state",
        title="Keep files",
        description="Where files are stored. This decides how long they last and who can see them.",
    )
    filesystem_root_dir: Annotated[
        Folder,
        Hint(
            "folder",
            show_when={"enable_filesystem": True, "filesystem_backend": "filesystem"},
            grants="Reads and writes the folder",
        ),
    ] = Field(
        "",
        title="Root folder",
        description="The agent cannot reach files outside this folder. All users share it, unless its path has "
        "`{{ user }}`. What a file tool deletes or replaces there can be restored for 30 days. Leave it empty for a "
        "folder in the data directory, and a separate one for each guest.",
    )
    after_outside_text: Annotated[
        Literal["ask", "allow"] | None,
        Hint(group=_SAFETY, show_when={"enable_filesystem": True, "filesystem_backend": "filesystem"}, labels=CHOICES),
    ] = Field(
        None,
        title="A change to the folder after outside text",
        description="By default, a write or a command in a root folder that you named waits for a person once the "
        "agent has read text that a stranger could have written.",
    )
    subagents: list[SubagentConfig] = Field(
        [],
        max_length=limits.SUBAGENTS,
        title="Subagents",
        description="Helpers that the agent can give tasks to. Each has its own prompt and context.",
    )
    max_parallel_subagents: Annotated[int, Hint(group=_LIMITS, example="5")] = Field(
        5,
        ge=1,
        title="Subagents at once",
        description="How many tasks are worked on at a time. Further ones wait their turn, so a limit leaves finished "
        "reports.",
    )
    require_approval: Annotated[list[Name], Hint("all_tools")] = Field(
        [],
        title="Ask before",
        description="A person has to approve each call to these tools, also when a subagent makes it.",
    )
    tool_rules: Annotated[list[ToolRule], Hint("tool_rules", group=_SAFETY)] = Field(
        [],
        max_length=limits.TOOL_RULES,
        title="Tool rules",
        description="Each rule allows, asks about or refuses some calls, also those of subagents. The first that "
        "matches decides, whatever Ask before and the safe defaults say.",
    )
    approver: Annotated[Literal["auto", "user", "owner"], Hint(group=_SAFETY, labels=_APPROVERS)] = Field(
        "auto",
        title="Who approves",
        description="By default, people whom you let in decide their own calls. You decide for guests, MCP "
        "callers and webhooks, and whenever nobody else would see the question.",
    )
    approval_timeout_hours: Annotated[float | None, Hint(group=_SAFETY)] = Field(
        None,
        gt=0,
        le=24 * 366,
        title="Reject after (hours)",
        description="A call that still waits for approval after this long is rejected, and the run goes on. If it is "
        "empty, a guest's call waits 72 hours, and any other for ever.",
    )
    enable_questions: Annotated[bool, Hint(group=_PEOPLE)] = Field(
        False, title="Questions", description="The agent and its subagents can ask the user, and wait for the answer."
    )
    enable_handover: Annotated[bool, Hint(group=_PEOPLE)] = Field(
        False,
        title="Hand-over",
        description="The agent can pass the conversation to a person, and the user can ask for one. It then waits in "
        "the Inbox, so this needs deepnode's server.",
    )
    handover_timeout_hours: Annotated[float, Hint(group=_PEOPLE, show_when={"enable_handover": True})] = Field(
        DEFAULT_TIMEOUT_HOURS,
        gt=0,
        le=24 * 366,
        title="Take back after (hours)",
        description="If no person has answered for this long, the agent has the conversation again, and the user is "
        "told.",
    )
    while_busy: Annotated[Literal["queue", "steer"], Hint(group=_PEOPLE, labels=_WHILE_BUSY)] = Field(
        "queue",
        title="A message during a run",
        description="By default, a message that arrives while the agent works is the next turn. One that steers "
        "reaches the agent before its next model call.",
    )
    enable_triage: Annotated[bool, Hint(group=_RESEARCH)] = Field(
        False,
        title="Triage",
        description="A short model call first decides whether a message needs no tools, one round of tools, or the "
        "whole agent.",
    )
    enable_grading: Annotated[bool, Hint(group=_RESEARCH)] = Field(
        False,
        title="Grading",
        description="Removes irrelevant search results, tries one better query, and tells the agent if nothing was "
        "found.",
    )
    enable_reflection: Annotated[bool, Hint(group=_RESEARCH)] = Field(
        False,
        title="Reflection",
        description="The agent notes what it knows before and after each search, and cannot repeat one. If it "
        "answers with open todos, it is asked once to finish them.",
    )
    lookup_tools: Annotated[list[Name], Hint("tools", group=_RESEARCH)] = Field(
        ["web_search"],
        title="Lookups",
        description="The search tools that grading and reflection apply to. A Knowledge node always counts as one.",
    )
    utility_model: Annotated[Trimmed, Hint("model", group=_MODELS)] = Field(
        "", title="Utility model", description="A cheaper model for triage, grading and summaries."
    )
    skills: Annotated[list[Name], Hint(group=_WORKSPACE, grants="Reads skills from")] = Field(
        [],
        title="Skills",
        description="Folders with a `SKILL.md` file of instructions, which the agent reads when a task needs them.",
    )
    read_only_folders: Annotated[
        dict[Name, Annotated[Name, AfterValidator(checked_folder)]],
        Hint("folders", group=_WORKSPACE, grants="Reads the folders", example="/src: ../app"),
    ] = Field(
        {},
        title="Read-only folders",
        description="Folders on disk that the agent can read and search but not change, each under a path such as "
        "`/src`. They also work with Files off.",
    )
    memory_files: Annotated[list[Name], Hint(group=_MEMORY)] = Field(
        [],
        title="Memory files",
        description="Files in which the agent keeps facts about a user. They are always in the prompt, and each user"
        " has their own. A group, or a caller who names no user, has none.",
    )
    permissions: Annotated[list[PermissionRule], Hint(group=_SAFETY)] = Field(
        [],
        title="Permissions",
        description="Rules for which files the agent and its subagents may use. The first rule that matches applies. "
        "On disk, a secret such as `.env` is hidden unless a rule allows it by name.",
    )
    enable_execute: Annotated[bool, Hint(group=_WORKSPACE, grants="Runs shell commands in a sandbox")] = Field(
        False, title="Shell", description="Runs commands on the agent's files, in a sandbox with no network or secrets."
    )
    shell_packages: Annotated[
        list[Annotated[Name, AfterValidator(_checked_package)]],
        Hint(group=_WORKSPACE, show_when={"enable_execute": True}, grants="Installs the Python packages"),
    ] = Field(
        [],
        title="Shell packages",
        description="Python packages for the shell, such as `pandas`. They are installed once, before the first "
        "command.",
    )
    transcription_model: Annotated[Trimmed, Hint("line", group=_MODELS)] = Field(
        "",
        title="Transcription model",
        description="Turns voice notes and audio attachments into text. Name a model at the wired provider, or one "
        f"such as `openai:{TRANSCRIBER}`.",
    )
    output_schema: Annotated[
        dict[str, Any] | None,
        AfterValidator(checked_schema),
        Hint("output_fields", group=_PORTS, example=SCHEMA_EXAMPLE),
    ] = Field(
        None,
        title="Output schema",
        description="A JSON Schema that the answer has to match. The `data` port holds the parsed answer.",
    )
    lead_tools: Annotated[list[Name] | None, Hint("tools", group=_TOOLS)] = Field(
        None,
        title="Main agent's tools",
        description="The connected tools that the main agent may call. Only subagents can call the rest. By default,"
        " it may call all of them.",
    )
    enable_tool_search: Annotated[bool, Hint(group=_TOOLS)] = Field(
        False,
        title="Load tools on demand",
        description="Saves tokens when many tools are connected. The model sees only their names, and loads the ones"
        " that it needs.",
    )
    initial_files: Annotated[
        dict[Trimmed, str], Hint("files", group=_WORKSPACE, show_when={"enable_filesystem": True})
    ] = Field(
        {},
        title="Initial files",
        description="Files to create before the agent starts, each with a path and a text. An existing file is not "
        "overwritten.",
    )
    input_template: Annotated[str, Hint("template", group=_PORTS)] = Field(
        "",
        title="Input template",
        description="A text that the agent gets in place of the incoming message. It can hold expressions.",
    )
    system_prompt_fallback: Annotated[bool, Hint(group=_MODELS)] = Field(
        True,
        title="Repeat the prompt as user text",
        description="Also sends the prompt as a user message of its own, for models that ignore the system role. "
        "The copy is never saved, and a person's imitation of it is escaped.",
    )
    max_model_calls: Annotated[int, Hint(group=_LIMITS, example="100")] = Field(
        100,
        ge=1,
        title="Model call limit",
        description="The most model calls for one message, including those of subagents and summaries.",
    )
    max_cost_usd: Annotated[float | None, Hint(group=_LIMITS)] = Field(
        None,
        gt=0,
        title="Cost limit (USD)",
        description="The agent stops before its next model call once a message has cost this much.",
    )
    max_total_tokens: Annotated[int | None, Hint(group=_LIMITS)] = Field(
        None,
        gt=0,
        title="Token limit",
        description="The agent stops before its next model call once a message has used this many tokens. This also "
        "works for a model with no known price.",
    )
    max_seconds: Annotated[float, Hint(group=_LIMITS)] = Field(
        1800,
        gt=0,
        title="Time limit (seconds)",
        description="The longest that the agent may work on one message. Time spent waiting for a person does not "
        "count.",
    )
    context_window: Annotated[int | None, Hint(group=_MEMORY)] = Field(
        None,
        ge=100,
        title="Context window",
        description="How many tokens the model can read at once. Older messages are summarised to fit. Leave it "
        "empty to use the model's own limit, up to 250,000.",
    )
    fallback_model: Annotated[Trimmed, Hint("model", group=_MODELS)] = Field(
        "", title="Fallback model", description="Takes over when a model still fails after its retries."
    )

    @property
    def keeps_conversation_files(self) -> bool:
        return self.enable_filesystem and self.filesystem_backend == "conversation"

    @property
    def background_subagents(self) -> list[str]:
        return [helper.name for helper in self.subagents if helper.background]

    @property
    def has_named_folder(self) -> bool:
        """Whether its files are in a folder that the owner named, where a change is an action."""
        return self.enable_filesystem and self.filesystem_backend == "filesystem" and bool(self.filesystem_root_dir)

    @property
    def asks_for_approvals(self) -> bool:
        """Because a setting says so, and not by a safe default."""
        choices = [*(rule.mode for rule in self.permissions), *(rule.action for rule in self.tool_rules)]
        return bool(self.require_approval) or "ask" in choices

    def has_rule_for(self, names: Sequence[str]) -> bool:
        """Whether the owner has said something about the tool with these names."""
        return any(rule.covers(names) for rule in self.tool_rules) or any(
            name in self.require_approval for name in names
        )

    def model_names(self) -> dict[str, str]:
        """The models named in settings, by setting."""
        named = {f"subagents[{index}].model": helper.model for index, helper in enumerate(self.subagents)}
        named |= {"fallback_model": self.fallback_model, "utility_model": self.utility_model}
        named["transcription_model"] = self.transcription_model
        return {setting: name for setting, name in named.items() if name}
