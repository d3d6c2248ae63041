"""Reads a host's state into the input of an execution: checked messages, attachments and rendered prompts."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, convert_to_messages

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.exposure import exposure_in, exposure_to_files, given_after
from deepnode.agent.files.workspace import Workspace
from deepnode.agent.messages.history import IMAGE_COPIES, IMAGES, WRITTEN_BY, paired
from deepnode.agent.messages.imitations import HANDOVER_RECORD, PREFACE, escaped, without_imitation
from deepnode.agent.messages.replies import new_id
from deepnode.agent.middleware.offloading import preview
from deepnode.documents.images import image_type
from deepnode.expressions.rendering import expression_variables, render
from deepnode.plumbing.content import Content, Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.plumbing.tokens import text_tokens
from deepnode.spec import limits
from deepnode.spec.background import NOTHING_TO_REPORT
from deepnode.spec.control import Control
from deepnode.spec.errors import InputError, setting_error
from deepnode.spec.exposure import Exposure
from deepnode.spec.user import User
from deepnode.storage.conversations import History

_PROMPT_COPY = "system_prompt_fallback"
"""The id under which other agents save the copy of their prompt that ours never saves."""
_UNATTENDED = (
    "(A schedule sent this message, and your answer to it goes to the user unasked. If you find nothing that they "
    f"would want to hear, answer with just {NOTHING_TO_REPORT}.)"
)


@dataclass(frozen=True)
class ExecutionInput:
    messages: list[AnyMessage]
    attachments: Files
    prompts: dict[str, str]
    fingerprint: str
    """Of the input before any rendering. Tells a repeated call from a new message under the same execution id."""
    middleware_state: dict[str, Any] = field(default_factory=dict)
    first_message: str = ""
    """What started the run, which an earlier step may have reworded."""
    user: User = field(default_factory=User)
    timezone: str = "UTC"
    is_record: bool = False
    """Whether it is the record of a hand-over, which no other message may pass for."""


def read_input(state: Mapping[str, Any], config: AgentConfig, node_id: str, control: Control) -> ExecutionInput:
    """Blocking, if there are attachments."""
    attachments = _read_attachments(state.get("files") or {})
    incoming, earlier = _read_messages(state.get("messages") or []), _read_messages(list(control.run.history))
    digest = hashlib.sha256(repr([(message.type, message.content) for message in incoming]).encode())
    for content in attachments.data.values():
        for piece in content.pieces():
            digest.update(piece)
    asked = next((str(message.text) for message in reversed(incoming) if isinstance(message, HumanMessage)), "")
    variables = expression_variables(state, asked)
    rendered = {
        setting: render(source, variables, node=node_id, setting=setting) for setting, source in config.templates()
    }

    # A request has one system message, so those of the host join the prompt.
    host_prompts = [str(message.text) for message in (*earlier, *incoming) if isinstance(message, SystemMessage)]
    prompts = {"": "\n\n".join(filter(None, map(str.strip, [rendered["system_prompt"], *host_prompts])))}
    for index, helper in enumerate(config.subagents):
        prompts[helper.name] = rendered[f"subagents[{index}].system_prompt"].strip()

    if config.input_template.strip() and not control.assignment:
        if not rendered["input_template"].strip() and not attachments:
            raise setting_error("input_template", "its text came out empty. Add a fallback text.", node_id)
        incoming = [HumanMessage(rendered["input_template"])]
    if earlier and attachments and not any(map(_has_content, incoming)):
        incoming = [HumanMessage("(See the attachments.)")]
    messages = paired(
        [
            message
            for message in (*earlier, *incoming)
            if not isinstance(message, SystemMessage) and _has_content(message)
        ]
    )
    if attachments and not (messages and isinstance(messages[-1], HumanMessage)):
        messages.append(HumanMessage(""))
    if not messages:
        raise InputError("There is no message to answer. Send some text or a file.")
    if control.run.repeats and not config.output_schema:
        messages[-1] = with_note(messages[-1], _UNATTENDED)  # In the prompt, it would spoil the provider's cache.
    first_message = str(variables["trigger"]["text"])
    # Ids are the graph's keys, so they have to be unique. The host's are kept: its own graph merges by them.
    by_id: dict[str, AnyMessage] = {}
    for message in messages:
        key = message.id if message.id and message.id not in by_id else new_id()
        by_id[key] = message.model_copy(update={"id": key, "content": well_formed(message.content)})
    return ExecutionInput(
        list(by_id.values()),
        attachments,
        prompts,
        digest.hexdigest(),
        first_message=first_message,
        user=User.of(state),
        timezone=str(state.get("timezone") or "UTC"),
    )


def _has_content(message: AnyMessage) -> bool:
    content = message.content.strip() if isinstance(message.content, str) else message.content
    return bool(content or message.type == "tool" or (isinstance(message, AIMessage) and message.tool_calls))


def adopted(history: History) -> History:
    """Makes a conversation that a host's own agent wrote fit to be sent: no old prompt, and no call left open."""
    if history.saved_by is not None:
        return history
    spoken = [m for m in history.messages if not isinstance(m, SystemMessage) and m.id != _PROMPT_COPY]
    for message in spoken:
        if isinstance(message, AIMessage):
            # Which provider signed its reasoning is not known, so only its text and calls are sent.
            message.response_metadata.setdefault(WRITTEN_BY, "host")
    return History(paired([message for message in spoken if not _is_blank_reply(message)]))


def _is_blank_reply(message: AnyMessage) -> bool:
    return isinstance(message, AIMessage) and not (message.text.strip() or message.tool_calls)


def _read_messages(given: Any) -> list[AnyMessage]:
    try:
        messages = convert_to_messages(given if isinstance(given, list) else [given])
    except (ValueError, NotImplementedError, TypeError, KeyError) as error:
        raise InputError(
            f"'messages' cannot be read ({clip(str(error).splitlines()[0], 200)}). "
            'Pass LangChain messages, or dicts like {"role": "user", "content": "hi"}.'
        ) from None
    for message in messages:
        if isinstance(message, HumanMessage):
            limits.check_text(message.text)
    return cast(list[AnyMessage], messages)


def _read_attachments(given: Any) -> Files:
    if not isinstance(given, Files):
        if not isinstance(given, Mapping) or not all(isinstance(c, bytes | bytearray | str) for c in given.values()):
            raise InputError("'files' should map each file's name to its bytes.")
        given = {str(name): well_formed(c).encode() if isinstance(c, str) else bytes(c) for name, c in given.items()}
    limits.check_attachments(given)
    return Files(given)


def store_input(
    given: ExecutionInput, history: Sequence[AnyMessage], workspace: Workspace, window: int
) -> list[AnyMessage]:
    """Saves the attachments, and any message too long for the context. Returns what the model will see."""
    # A host that sends the whole conversation each time should not have it remembered twice.
    remembered = {message.id for message in history}
    messages = paired([m for m in given.messages[:-1] if m.id not in remembered] + given.messages[-1:])
    if not given.is_record:
        messages = [without_imitation(without_imitation(each, HANDOVER_RECORD), PREFACE) for each in messages]
    for index, message in enumerate(messages):
        is_text = isinstance(message, HumanMessage) and isinstance(message.content, str)
        if is_text and text_tokens(message.text) > max(window // 2, 500):
            path = workspace.attach("message.txt", Content.of(message.text.encode()))
            messages[index] = message.model_copy(
                update={
                    "content": preview(str(message.text), path, window // 2),
                    "response_metadata": {"attachments": [path]},
                }
            )
    if given.attachments:
        stored = {workspace.attach(name, data): data for name, data in given.attachments.data.items()}
        listed = (f"- {path} ({data.size:,} bytes)" for path, data in stored.items())
        images = [path for path, data in stored.items() if image_type(data.start())]
        marks = {"attachments": list(stored), IMAGES: images, IMAGE_COPIES: workspace.lasting_copies(images)}
        # Their sender chose their names.
        note = escaped(escaped("\n".join(["Attached files:", *listed]), HANDOVER_RECORD), PREFACE)
        noted = with_note(messages[-1], note)
        messages[-1] = noted.model_copy(update={"response_metadata": marks})
    return messages


def exposure_of_input(
    given: ExecutionInput, history: Sequence[AnyMessage], config: AgentConfig, control: Control, *, reads_outside: bool
) -> Exposure:
    """Blocking. What a model wrote vouches for no URL, whether it comes by an edge, an expression or a reminder."""
    remembered = {message.id for message in history}
    *earlier, last = [each for each in given.messages[:-1] if each.id not in remembered] + given.messages[-1:]
    if control.has_model_input:
        texts = [given.first_message, *(source for _, source in config.templates())]
    else:
        texts = [given.first_message, *given.prompts.values(), str(last.text) if last.type == "human" else ""]
    said = given_after([*history, *earlier], "\n".join(dict.fromkeys(texts)))
    made_up = set(control.exposure.sent_urls)
    return Exposure.joined(
        [
            control.exposure,
            exposure_in(earlier if last.type == "human" else [*earlier, last], reads_outside_text=reads_outside),
            Exposure(seen_urls=tuple(digest for digest in said if digest not in made_up)),
            exposure_to_files(given.attachments),
        ]
    )


def with_note(message: AnyMessage, note: str) -> AnyMessage:
    content = message.content
    noted = f"{content}\n\n{note}".lstrip() if isinstance(content, str) else [*content, {"type": "text", "text": note}]
    return message.model_copy(update={"content": noted})
