"""`enable_questions`: an agent asks the user, and the run waits for the answer."""

from langchain_core.tools import StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.answers import hear_answer
from deepnode.agent.execution.context import current_scope
from deepnode.agent.execution.journal import QUESTIONS, AskedQuestion
from deepnode.agent.execution.waiting import decision_on, place_of, waiting_id
from deepnode.agent.messages.history import ANSWERED
from deepnode.agent.middleware.base import OFF, Capability
from deepnode.agent.tools.names import ASK_USER
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.spec.events import QuestionAsked
from deepnode.spec.pauses import Question

_MOST_OPTIONS = 10
_LONGEST_OPTION = 200
_LONGEST_QUESTION = 1500
_DESCRIPTION = "Asks the user a question, and returns the answer. Use it only when you cannot go on without that."
_ARGUMENTS = {
    "type": "object",
    "properties": {
        "question": {"type": "string"},
        "options": {"type": "array", "items": {"type": "string"}, "description": "Short answers to choose from."},
    },
    "required": ["question"],
}


async def _ask_user(question: str, options: list[str] | None = None) -> str:
    scope = current_scope.get()
    execution, key = scope.execution, f"q{waiting_id(scope)}"
    question, *choices = (redact(well_formed(str(text).strip())) for text in (question, *(options or ())))
    if not 0 < len(question) <= _LONGEST_QUESTION:
        raise ToolException(f"Error: a question has 1 to {_LONGEST_QUESTION} characters.")
    if len(choices) > _MOST_OPTIONS or any(len(each) > _LONGEST_OPTION for each in choices):
        raise ToolException(f"Error: give at most {_MOST_OPTIONS} options, of at most {_LONGEST_OPTION} characters.")
    if not execution.journal.get(QUESTIONS, key):
        listed = list(dict.fromkeys(filter(None, choices)))
        question = execution.safe_to_show(question)
        listed = list(map(execution.safe_to_show, listed))
        asked = Question(id=key, node=execution.node_id, agent=scope.agent, question=question, options=listed)
        entry = AskedQuestion(
            question=asked.model_dump(), place=place_of(scope), call=(scope.delegation or scope.tool_use).key
        )
        await execution.journal.note(QUESTIONS, key, entry)
        scope.emit(QuestionAsked, question=asked)
    return ANSWERED + await hear_answer(execution, key, (await decision_on(scope, key)).text)


def questions(config: AgentConfig) -> Capability:
    if not config.enable_questions:
        return OFF
    tool = StructuredTool.from_function(
        coroutine=_ask_user,
        name=ASK_USER,
        description=_DESCRIPTION,
        args_schema=_ARGUMENTS,
        handle_tool_error=True,
        metadata={"read_only": True, "asks_user": True},
    )
    return Capability([tool])
