"""Makes a model call, with retries and the fallback model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, HumanMessage
from tenacity import AsyncRetrying, RetryCallState, wait_exponential_jitter

from deepnode.agent.answer_text import without_thinking
from deepnode.agent.execution import Lane
from deepnode.agent.limits import LimitReached, check_limits
from deepnode.providers.failures import ProviderError, read_failure
from deepnode.providers.model import RETRIES, Model, ModelCall, Purpose, current_call
from deepnode.spec.errors import StorageError
from deepnode.spec.events import Notice
from deepnode.spec.secrets import redact
from deepnode.spec.text import well_formed

_LONGEST_WAIT = 60
_backoff = wait_exponential_jitter(0.5, jitter=0.25)

Send = Callable[[Model], Awaitable[AIMessage]]


@dataclass(frozen=True)
class ModelChoice:
    """One agent's model, and the one that takes over from it."""

    first: Model
    fallback: Model | None

    def current(self, lane: Lane) -> Model:
        has_failed = lane.execution.journal.get("fallback", self.first.name)
        return self.fallback if has_failed and self.fallback else self.first

    async def ask(self, lane: Lane, purpose: Purpose, prompt: str, subject: str = "") -> str:
        """A question on the side, which sees nothing but the prompt."""
        question = [HumanMessage(redact(well_formed(prompt)))]
        reply = await self.call(lane, purpose, lambda model: model.chat.ainvoke(question), subject)
        return str(well_formed(without_thinking(str(reply.text)).strip()))

    async def call(self, lane: Lane, purpose: Purpose, send: Send, subject: str = "") -> AIMessage:
        model = self.current(lane)
        try:
            return await _with_retries(lane, model, purpose, send, subject)
        except ProviderError as error:
            if error.kind == "overflow" or self.fallback is None or model is self.fallback:
                raise
            await lane.execution.journal.note("fallback", model.name, str(error))
            lane.emit(Notice, kind="fallback", text=f"{error} '{self.fallback.name}' takes over.")
        return await _with_retries(lane, self.fallback, purpose, send, subject)


async def _with_retries(lane: Lane, model: Model, purpose: Purpose, send: Send, subject: str = "") -> AIMessage:
    def failure(state: RetryCallState) -> ProviderError | None:
        error = state.outcome.exception() if state.outcome else None
        return error if isinstance(error, ProviderError) else None

    def should_retry(state: RetryCallState) -> bool:
        error = failure(state)
        if error is None or (error.retry_after or 0) > _LONGEST_WAIT:
            return False
        # No client retries a stream that has begun, not even a host's.
        allowed = {"cut": RETRIES, "unstreamed": RETRIES, "busy": model.retries, "unreachable": model.retries}
        return state.attempt_number <= allowed.get(error.kind, 0)

    def wait(state: RetryCallState) -> float:
        error = failure(state)
        return error.retry_after if error and error.retry_after is not None else _backoff(state)

    def announce(state: RetryCallState) -> None:
        lane.emit(Notice, kind="retry", text=f"{failure(state)} Trying again in {state.upcoming_sleep:.1f} s.")

    async def attempt() -> AIMessage:
        check_limits(lane.execution)
        repeated = lane.execution.prompts.get(lane.subagent or "", "")
        token = current_call.set(ModelCall(model, lane.subagent, purpose, repeated, subject))
        try:
            if "cannot_stream" in model.quirks:
                return await send(replace(model, chat=model.chat.model_copy(update={"disable_streaming": True})))
            return await send(model)
        except (LimitReached, StorageError):
            raise
        except Exception as error:
            failed = read_failure(model.name, error)
            if failed.kind == "unstreamed":
                model.quirks.add("cannot_stream")
            raise failed from error
        finally:
            current_call.reset(token)

    return await AsyncRetrying(retry=should_retry, wait=wait, before_sleep=announce)(attempt)
