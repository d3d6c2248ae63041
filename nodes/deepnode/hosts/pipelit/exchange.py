"""One message and its reply: a new turn, or the answer to a turn that waits for approval."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from langchain_core.messages import AIMessage

from deepnode import DeepAgentNode, InputError, Waiting, ask_in_words, events, read_decisions

_NOBODY_TO_ASK = "This call needs approval, and nobody can be asked inside a loop or a child workflow."
_NOBODY_TO_ANSWER = "Nobody can be asked inside a loop or a child workflow. Go on without an answer."


class Asked(Enum):
    """How a waiting turn's question stands to the message at hand."""

    LATER = auto()
    """The message was on its way before the question was, so it cannot be the answer."""
    INDIRECTLY = auto()
    """A later node wrote the reply, so a "yes" may be meant for something else."""
    IN_THE_REPLY = auto()


@dataclass(frozen=True)
class Exchange:
    """Each method returns the node's result, in which the usage is this message's alone."""

    agent: DeepAgentNode
    state: Mapping[str, Any]
    show: Callable[[events.Event], None]

    def with_person(self, text: str, waiting: Sequence[Waiting], asked: Callable[[Waiting], Asked]) -> dict[str, Any]:
        """`text` is what the person wrote. No template and no other node has a say in it."""
        if waiting and (result := self._answer(text, waiting[-1], asked(waiting[-1]))):
            return result
        for turn in waiting:
            # With memory on, the new turn ends the waiting one by itself.
            if not turn.is_remembered:
                self.agent.stop({**self.state, "execution_id": turn.execution_id})
        return _with_question(self._run())

    def unattended(self) -> dict[str, Any]:
        result = self._run()
        while result["_status"] == "waiting":
            calls = [
                {"approval_id": each["id"], "decision": "reject", "reason": _NOBODY_TO_ASK}
                for each in result["_approvals"]
            ]
            result = self._run([*calls, *(_answer_to(each, _NOBODY_TO_ANSWER) for each in result["_questions"])])
        return result

    def _answer(self, text: str, turn: Waiting, asked: Asked) -> dict[str, Any] | None:
        try:
            decisions = read_decisions(text, turn.approvals, takes_yes=asked is not Asked.INDIRECTLY)
            if not turn.approvals and text.strip():
                question = turn.questions[0]
                decisions = [_answer_to(question, _numbered(question).get(text.strip().rstrip("."), text))]
            if not decisions:
                return None
            if asked is Asked.LATER:
                raise InputError("That answer may be older than this question, so please give it again.")
            result = self._run(decisions)
        except InputError as error:
            return _with_question(_still_waiting(turn), f"{error}\n\n")
        return _with_question({**result, "usage": _since(turn.usage, result["usage"])})

    def _run(self, decisions: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
        with closing(self.agent.stream(self.state, decisions)) as stream:
            for event in stream:
                if isinstance(event, events.Result):
                    return event.result
                self.show(event)
        raise AssertionError("a stream ends with its result")


def _numbered(question: Mapping[str, Any]) -> dict[str, str]:
    """Empty if an option is a number itself, as an answer could then mean two things."""
    options = question["options"]
    if any(option.isdecimal() for option in options):
        return {}
    return {str(number): option for number, option in enumerate(options, 1)}


def in_words(approvals: Sequence[Mapping[str, Any]], questions: Sequence[Mapping[str, Any]]) -> str:
    if approvals or not (options := _numbered(questions[0])):
        return ask_in_words(approvals, questions)
    return "\n".join([questions[0]["question"], *(f"{number}. {option}" for number, option in options.items())])


def _answer_to(question: Mapping[str, Any], text: str) -> dict[str, Any]:
    return {"approval_id": question["id"], "decision": "answer", "text": text}


def _still_waiting(turn: Waiting) -> dict[str, Any]:
    return {
        "messages": turn.messages,
        "todos": [],
        "files": {},
        "data": None,
        "usage": _since(turn.usage, turn.usage),
        "_status": "waiting",
        "_approvals": turn.approvals,
        "_questions": turn.questions,
    }


def _with_question(result: dict[str, Any], preface: str = "") -> dict[str, Any]:
    if result["_status"] != "waiting":
        return result
    # In place of the turn's messages so far: their open tool calls would break the next node's request.
    text = preface + in_words(result["_approvals"], result["_questions"])
    return {**result, "output": text, "_messages": [AIMessage(text)]}


def _since(before: Any, now: Any) -> Any:
    """A resumed turn reports all its usage, of which an earlier Pipelit execution has counted a part."""
    if isinstance(now, dict):
        return {key: _since((before or {}).get(key), value) for key, value in now.items()}
    return None if now is None else round(now - (before or 0), 12)
