"""Tries a model with a few tiny calls through the real agent, and says what works and how to fix the rest."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from langchain_core.tools import StructuredTool

from deepnode.agent.build import build_agent
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.admission import Admission
from deepnode.agent.files.areas import FileAreas
from deepnode.plumbing.text import clip
from deepnode.providers.checkup import Checkup, Finding
from deepnode.providers.model import Model
from deepnode.spec.control import Control
from deepnode.spec.events import Event, Notice
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage

_CODE = "4817"
_QUESTIONS = ("What is the door code of the garage? Use the tool.", "Say the door code again.")
# The prompt differs from turn to turn, as it does with triage and memory files. Some providers refuse that.
_CONFIG = AgentConfig(
    system_prompt="Answer in one short sentence. This is turn {{ trigger.payload.turn }}.",
    system_prompt_fallback=False,
    conversation_memory=True,
    max_model_calls=4,
    max_seconds=180,
)
_SMALL_WINDOW = 32_000

_ANSWERS, _STREAMS, _TOOLS, _HISTORY, _USAGE = (
    "Answers",
    "Streams",
    "Calls a tool",
    "Takes its history back",
    "Reports usage",
)


def _door_code(room: str) -> str:
    """Gives the code of a room's door."""
    return _CODE


async def examine(model: Model) -> Checkup:
    """Nothing is kept: the conversation lives in a temporary folder."""
    tool = StructuredTool.from_function(_door_code, name="get_door_code")
    config = _CONFIG.model_copy(update={"context_window": model.chosen_window})
    agent = build_agent(config, model, [tool], "doctor")
    events: list[Event] = []
    results: list[StepResult] = []
    with tempfile.TemporaryDirectory(prefix="deepnode-doctor-") as folder:
        storage = Storage(folder, database_url="", redis_url="")
        try:
            admission = Admission(agent, FileAreas(config, "doctor", "doctor", Path(folder)), storage)
            for turn, question in enumerate(_QUESTIONS, 1):
                state = {"messages": [question], "trigger": {"payload": {"turn": turn}}}
                results.append(await admission.execute(state, Control(listener=events.append)))
                if results[-1].status == "failed":
                    break
        finally:
            storage.close()
    usage = Usage.sum(result.usage for result in results)
    findings = list(_findings(agent.model, results, events, usage))
    return Checkup(model=model.name, findings=findings, usage=usage)


def no_answer(cause: str) -> list[Finding]:
    skipped = (Finding(check=check, status="skipped") for check in (_STREAMS, _TOOLS, _HISTORY, _USAGE))
    return [Finding(check=_ANSWERS, status="failed", detail=cause), *skipped]


def _findings(model: Model, results: Sequence[StepResult], events: Sequence[Event], usage: Usage) -> Iterator[Finding]:
    first, last = results[0], results[-1]
    if not usage.llm_calls:
        yield from no_answer(first.error or first.output)
        return
    yield Finding(check=_ANSWERS, status="ok")
    if model.chat.disable_streaming is True:
        advice = "The server sends each reply whole, so answers appear all at once. Turn streaming on there."
        yield Finding(check=_STREAMS, status="warning", detail=advice)
    else:
        yield Finding(check=_STREAMS, status="ok")
    yield _tool_finding(first)
    if last.status != "completed":
        yield Finding(check=_HISTORY, status="failed", detail=last.error or last.output)
    else:
        # What providers refuse is a history with a call in it.
        yield Finding(check=_HISTORY, status="ok" if first.usage.tool_invocations else "skipped")
    yield _usage_finding(usage)
    yield _window_finding(model)
    warnings = (event.text for event in events if isinstance(event, Notice) and event.kind == "warning")
    yield from (Finding(check="Adjustments", status="warning", detail=text) for text in dict.fromkeys(warnings))


def _tool_finding(result: StepResult) -> Finding:
    if not result.usage.tool_invocations:
        detail = (
            f"Its reply was: {clip(result.output, 200)!r}. Choose a model that was trained to call tools. "
            "On a local server, also check that tool calling is on, with this model's own chat template."
        )
        return Finding(check=_TOOLS, status="failed", detail=detail)
    if result.status != "failed" and _CODE not in result.output:
        detail = f"It did not use the result: {clip(result.output, 200)!r}. A larger model will do better."
        return Finding(check=_TOOLS, status="warning", detail=detail)
    return Finding(check=_TOOLS, status="ok")


def _usage_finding(usage: Usage) -> Finding:
    if usage.unreported_calls:
        detail = "The server sends no token counts, so cost is unknown. Limit runs with 'max_total_tokens'."
    elif usage.unpriced_calls:
        detail = "Its price is not known. Enter it in the model's 'prices', or limit runs with 'max_total_tokens'."
    else:
        return Finding(check=_USAGE, status="ok")
    return Finding(check=_USAGE, status="warning", detail=detail)


def _window_finding(model: Model) -> Finding:
    size = f"{model.context_window:,} tokens"
    if not model.knows_window:
        detail = f"It is not known, so {size} are assumed. If it is smaller, set the agent's 'context_window'."
    elif model.context_window < _SMALL_WINDOW:
        detail = f"With {size}, long work is summarised often. If memory allows, {model.family.window_fix}"
    else:
        return Finding(check="Context window", status="ok", detail=f"{size}.")
    return Finding(check="Context window", status="warning", detail=detail)
