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

    name: Name = Field(
        max_length=64, title="Name", description="A unique name, by which the main agent calls this subagent."
    )
    description: Annotated[Name, Hint("text")] = Field(
        title="Description", description="Tells the main agent which tasks to give to this subagent."
    )
    system_prompt: Annotated[Name, Hint("template")] = Field(
        title="System prompt", description="The subagent's instructions."
    )
    model: Annotated[Trimmed, Hint("model")] = Field(
        "",
        title="Model",
        description="The name of the model that this subagent uses. Leave it empty to use the main agent's.",
    )
    tools: Annotated[list[Name] | None, Hint("tools")] = Field(
        None,
        title="Tools",
        description="The connected tools that this subagent may call. By default, it may call all of them.",
    )
    background: bool = Field(
        False,
        title="Work in the background",
        description="The conversation goes on while this subagent works, and its report arrives when it is done. This "
        "needs deepnode's server.",
    )


class PermissionRule(NodeConfig):
    """What may be done with some paths."""

    paths: list[Name] = Field(
        min_length=1,
        title="Paths",
        description="The files that this rule covers, as patterns such as `/src/**` or `*.env`.",
    )
    operations: list[Literal["read", "write"]] = Field(
        ["read", "write"],
        min_length=1,
        title="Operations",
        description="Whether this rule covers reading, writing or both. Writing includes editing and deleting.",
    )
    mode: Literal["allow", "deny", "ask"] = Field(
        title="Mode", description="Whether the agent may do this, may not, or needs a person's approval each time."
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
        description="The agent remembers the conversation from one message to the next.",
    )
    enable_recall: Annotated[bool, Hint(group=_MEMORY)] = Field(
        False,
        title="Recall",
        description="The agent can search a user's own earlier conversations, from the time that you turn this on. It "
        "needs Memory, and does not work in a group chat or for a caller who names no user.",
    )
    enable_todos: bool = Field(False, title="Planning", description="The agent keeps a todo list for longer work.")
    enable_filesystem: bool = Field(
        False, title="Files", description="The agent can read, write, edit, search and delete files."
    )
    filesystem_backend: Annotated[
        Literal["state", "conversation", "store", "filesystem"],
        Hint(show_when={"enable_filesystem": True}, labels=_BACKENDS),
    ] = Field(
        "state",
        title="Keep files",
        description="How long the agent's files last, and who shares them.",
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
        description="The folder that holds the agent's files. It cannot reach others. All users share it, unless its "
        "path has `{{ user }}`. What a file tool deletes or replaces can be restored for 30 days. Leave it empty for "
        "a folder in the data directory, with a separate one for each guest.",
    )
    after_outside_text: Annotated[
        Literal["ask", "allow"] | None,
        Hint(group=_SAFETY, show_when={"enable_filesystem": True, "filesystem_backend": "filesystem"}, labels=CHOICES),
    ] = Field(
        None,
        title="A change to the folder after outside text",
        description="Text from outside, such as a web page, can hide orders for the agent. By default, once it has "
        "read such text, each write or command in a root folder that you named waits for approval.",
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
        description="How many subagents work at the same time. Further tasks wait for their turn.",
    )
    require_approval: Annotated[list[Name], Hint("all_tools")] = Field(
        [],
        title="Ask before",
        description="A person has to approve each call to these tools, also when a subagent makes it, unless a tool "
        "rule decides the call.",
    )
    tool_rules: Annotated[list[ToolRule], Hint("tool_rules", group=_SAFETY)] = Field(
        [],
        max_length=limits.TOOL_RULES,
        title="Tool rules",
        description="Each rule allows, asks about or refuses some tool calls, such as refunds over $50. The first "
        "rule that matches a call decides it, in place of Ask before and the safe defaults. The rules also cover "
        "subagents.",
    )
    approver: Annotated[Literal["auto", "user", "owner"], Hint(group=_SAFETY, labels=_APPROVERS)] = Field(
        "auto",
        title="Who approves",
        description="Who decides a tool call that waits for approval. By default, people whom you let in decide their "
        "own. You decide for the public, MCP callers and webhooks, and whenever nobody else would see the question.",
    )
    approval_timeout_hours: Annotated[float | None, Hint(group=_SAFETY)] = Field(
        None,
        gt=0,
        le=24 * 366,
        title="Reject after (hours)",
        description="A tool call that still waits for approval after this long is rejected, and the run goes on. If "
        "it is empty, a guest's call waits 72 hours, and any other waits for ever.",
    )
    enable_questions: Annotated[bool, Hint(group=_PEOPLE)] = Field(
        False, title="Questions", description="The agent and its subagents can ask the user, and wait for the answer."
    )
    enable_handover: Annotated[bool, Hint(group=_PEOPLE)] = Field(
        False,
        title="Hand-over",
        description="The agent can pass the conversation to a person, and the user can ask for one. The conversation "
        "then waits in the Inbox, so this needs deepnode's server.",
    )
    handover_timeout_hours: Annotated[float, Hint(group=_PEOPLE, show_when={"enable_handover": True})] = Field(
        DEFAULT_TIMEOUT_HOURS,
        gt=0,
        le=24 * 366,
        title="Take back after (hours)",
        description="If no person has answered a handed-over conversation for this long, the agent takes it back, and "
        "the user is told.",
    )
    while_busy: Annotated[Literal["queue", "steer"], Hint(group=_PEOPLE, labels=_WHILE_BUSY)] = Field(
        "queue",
        title="A message during a run",
        description="What happens to a message that arrives while the agent works. It can wait until the agent has "
        "answered, or steer the work by reaching the agent before its next model call.",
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
        description="A short model call removes irrelevant search results. If none is left, it tries one better "
        "query, and tells the agent if that finds nothing either.",
    )
    enable_reflection: Annotated[bool, Hint(group=_RESEARCH)] = Field(
        False,
        title="Reflection",
        description="The agent notes what it knows before and after each search, and cannot repeat a search. If it "
        "answers with open todos, it is asked once to finish them.",
    )
    lookup_tools: Annotated[list[Name], Hint("tools", group=_RESEARCH)] = Field(
        ["web_search"],
        title="Lookups",
        description="The tools that count as searches for Grading and Reflection. A Knowledge node always counts.",
    )
    utility_model: Annotated[Trimmed, Hint("model", group=_MODELS)] = Field(
        "",
        title="Utility model",
        description="The name of a cheaper model for the short calls of Triage and Grading, and for summaries. Leave "
        "it empty to use the connected model.",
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
        description="Paths such as `/memories/user.md`, in which the agent keeps facts about a user across "
        "conversations. Each user has their own, and the agent always sees them. A group chat, or a caller who names "
        "no user, has none.",
    )
    permissions: Annotated[list[PermissionRule], Hint(group=_SAFETY)] = Field(
        [],
        title="Permissions",
        description="Rules for which files the agent and its subagents may use. The first rule that matches applies. "
        "On disk, a secret such as `.env` is hidden unless a rule allows it by name.",
    )
    enable_execute: Annotated[bool, Hint(group=_WORKSPACE, grants="Runs shell commands in a sandbox")] = Field(
        False,
        title="Shell",
        description="The agent can run commands on its files, in a sandbox with no network or secrets.",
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
        description="The model that turns voice notes and audio attachments into text. Name one of the connected "
        f"model's provider, or one such as `openai:{TRANSCRIBER}`.",
    )
    output_schema: Annotated[
        dict[str, Any] | None,
        AfterValidator(checked_schema),
        Hint("output_fields", group=_PORTS, example=SCHEMA_EXAMPLE),
    ] = Field(
        None,
        title="Output schema",
        description="Makes the agent answer with fields that later nodes can read, from its `data` port. In a file, "
        "this is a JSON Schema.",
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
        description="The model sees only the names of the connected tools, and loads the ones that it needs. This "
        "saves tokens from a few dozen tools upwards.",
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
        description="The agent gets this text in place of the incoming message. Insert the message with an "
        "expression, as in `Translate: {{ trigger.text }}`.",
    )
    system_prompt_fallback: Annotated[bool, Hint(group=_MODELS)] = Field(
        True,
        title="Repeat the prompt as user text",
        description="Also sends the system prompt as a user message, for models that ignore system prompts. The copy "
        "is not saved in the conversation.",
    )
    max_model_calls: Annotated[int, Hint(group=_LIMITS, example="100")] = Field(
        100,
        ge=1,
        title="Model call limit",
        description="The most model calls that one message may take, including those of subagents and summaries.",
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
        description="The longest that the agent may work on one message. This timeout does not count time spent "
        "waiting for a person.",
    )
    context_window: Annotated[int | None, Hint(group=_MEMORY)] = Field(
        None,
        ge=100,
        title="Context window",
        description="How many tokens the model can read at once. Older messages are summarised to fit. Leave it "
        "empty to use the model's own limit, up to 250,000.",
    )
    fallback_model: Annotated[Trimmed, Hint("model", group=_MODELS)] = Field(
        "",
        title="Fallback model",
        description="The name of a model that takes over when a call still fails after its retries. For another "
        "provider's model, write `provider:name`.",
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
