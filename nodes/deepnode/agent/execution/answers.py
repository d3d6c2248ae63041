"""What people have answered to the agent's questions. An answer outlasts the call that asked for it."""

from langchain_core.messages import AIMessage

from deepnode.agent.execution.context import Execution
from deepnode.agent.execution.exposure import given_after
from deepnode.agent.execution.journal import ANSWERS, DECISIONS, QUESTIONS
from deepnode.agent.execution.late_messages import as_heard, as_stored
from deepnode.spec.control import LateMessage
from deepnode.spec.exposure import Exposure


async def _messages_for(execution: Execution, key: str) -> list[LateMessage]:
    messages = await execution.control.run.messages(execution.node_id, take_new=False)
    return [each for each in messages if each.answers == key]


async def hear_answer(execution: Execution, key: str, decided: str) -> str:
    """The decision has only the words. An answer that came as messages has their attachments too."""
    if (answer := execution.journal.get(ANSWERS, key)) is None:
        heard = [str((await as_heard(execution, each)).text) for each in await _messages_for(execution, key)]
        answer = "\n\n".join(heard) or decided
        asked = execution.journal[QUESTIONS][key]["question"]
        offered = AIMessage(" ".join([asked["question"], *asked["options"]]))
        execution.exposure.note(key, Exposure(seen_urls=given_after([*execution.history, offered], decided)))
        execution.journal.note_outcome(ANSWERS, key, answer)
    return answer


async def note_unheard_answers(execution: Execution) -> None:
    """For an execution that ends before its questions have returned. Nothing is spent on transcribing them."""
    journal, control = execution.journal, execution.control
    unheard = journal[QUESTIONS].keys() - journal[ANSWERS].keys()
    if not unheard:
        return
    decided = {each.approval_id: each.text for each in (*await control.run.decisions(), *control.decisions)}
    decided |= {key: each.get("text", "") for key, each in journal[DECISIONS].items()}
    for key in unheard:
        stored = [str((await as_stored(execution, each)).text) for each in await _messages_for(execution, key)]
        if answer := "\n\n".join(stored) or decided.get(key):
            journal.note_outcome(ANSWERS, key, answer)
