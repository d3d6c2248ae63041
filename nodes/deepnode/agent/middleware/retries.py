"""Makes a model call, with a time-out, retries and the fallback model."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, HumanMessage

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import Kind
from deepnode.agent.execution.limits import LimitReached, check_limits, check_room
from deepnode.agent.execution.outages import can_wait_out, excuse, postpone
from deepnode.agent.messages.think_tags import without_thinking
from deepnode.plumbing.concurrency import backoff
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.providers.failures import ProviderError
from deepnode.providers.model import RETRIES, Model, ModelCall, Purpose, current_call
from deepnode.providers.pace import PATIENT_SECONDS, pace_of
from deepnode.spec.errors import StorageError
from deepnode.spec.events import Notice, TokensDiscarded

_LONGEST_WAIT = 60
_SILENCE_SLACK_SECONDS = 0.05
_SHORTEST_SILENCE = 20
"""A model that works can be silent for this long, however short the time limit is."""
_LONGEST_SILENCE = 600
_LOADING_SECONDS = 120
_FAILED_MODELS = Kind[str]("fallback")

Send = Callable[[Model], Awaitable[AIMessage]]
Mend = Callable[[Model, ProviderError], bool]
"""Told of a failure. True means that it has changed the request, which is sent again at once."""


@dataclass(frozen=True)
class ModelChoice:
    """One agent's model, and the one that takes over from it."""

    first: Model
    fallback: Model | None

    def current(self, scope: Scope) -> Model:
        has_failed = scope.execution.journal.get(_FAILED_MODELS, self.first.name)
        return self.fallback if has_failed and self.fallback else self.first

    async def ask(self, scope: Scope, purpose: Purpose, prompt: str, subject: str = "") -> str:
        """A question on the side, which sees nothing but the prompt."""
        question = [HumanMessage(redact(well_formed(prompt)))]
        reply = await self.call(scope, purpose, lambda model: model.chat.ainvoke(question), subject=subject)
        return str(well_formed(without_thinking(str(reply.text)).strip()))

    async def call(
        self, scope: Scope, purpose: Purpose, send: Send, mend: Mend = lambda *_: False, subject: str = ""
    ) -> AIMessage:
        execution, model = scope.execution, self.current(scope)
        call = _Call(scope, purpose, subject, send, mend, execution.seconds_used)
        failures: list[ProviderError] = []
        while True:
            try:
                return await call.with_retries(model)
            except ProviderError as error:
                failures.append(error)
                # An overflow is for the summaries to deal with first.
                if error.kind == "overflow":
                    raise
                if not await self.fall_back(scope, model, error):
                    await self._wait_out(call, failures)
                    raise
            model = self.current(scope)

    async def _wait_out(self, call: "_Call", failures: Sequence[ProviderError]) -> None:
        """Returns only if the execution is not postponed. The agent goes on without a side question's answer."""
        execution = call.scope.execution
        excuse(execution, call.began)
        passing = [failure for failure in failures if can_wait_out(execution, failure)]
        if passing and call.purpose in ("step", "summary"):
            await execution.journal.note(_FAILED_MODELS, self.first.name, None)  # It may be the first to come back.
            postpone(execution, passing)

    async def fall_back(self, scope: Scope, failed: Model, error: ProviderError) -> bool:
        if self.fallback is None or failed is self.fallback:
            return False
        await scope.execution.journal.note(_FAILED_MODELS, failed.name, str(error))
        scope.emit(Notice, kind="fallback", text=f"{error} '{self.fallback.name}' takes over.")
        return True

    async def window(self, scope: Scope) -> int:
        model = self.current(scope)
        await model.find_window(min(silence_allowed(scope, model) or _LOADING_SECONDS, _LOADING_SECONDS))
        return model.context_window


def _retries(model: Model, failure: ProviderError, *, is_background: bool) -> int:
    if (failure.retry_after or 0) > (PATIENT_SECONDS if is_background else _LONGEST_WAIT):
        return 0
    # No client retries a stream that has begun, not even a host's.
    managed = RETRIES if model.is_managed else 0
    return {"cut": RETRIES, "bad_call": RETRIES, "silent": 1, "busy": managed, "unreachable": managed}.get(
        failure.kind, 0
    )


@dataclass(frozen=True)
class _Call:
    scope: Scope
    purpose: Purpose
    subject: str
    send: Send
    mend: Mend
    began: float

    @property
    def _is_background(self) -> bool:
        return self.scope.execution.control.run.waits_out_outages

    async def with_retries(self, model: Model) -> AIMessage:
        for retries, delay in enumerate(backoff()):
            try:
                return await self._adapting(model)
            except ProviderError as failure:
                if retries >= _retries(model, failure, is_background=self._is_background):
                    raise
                seconds = delay + random.uniform(0, 0.25) if failure.retry_after is None else failure.retry_after
                self.scope.emit(Notice, kind="retry", text=f"{failure} Trying again in {seconds:.1f} s.")
            await asyncio.sleep(seconds)
        raise AssertionError("the delays never end")

    async def _adapting(self, model: Model) -> AIMessage:
        """Sends again, at once, for as long as a refusal shows what to change."""
        while True:
            client = None
            try:
                async with pace_of(model.origin, model.account).turn(is_background=self._is_background):
                    excuse(self.scope.execution, self.began)
                    client = model.chat
                    reply = await self._once(model)
            except ProviderError as failure:
                # Without a client, it was never sent.
                if client is not None and (model.learn(failure, client) or self.mend(model, failure)):
                    continue
                raise
            for warning in model.warnings:
                await self.scope.warn(warning)
            return reply

    async def _once(self, model: Model) -> AIMessage:
        check_limits(self.scope.execution)
        check_room(self.scope, is_step=self.purpose == "step")
        seconds, loop = silence_allowed(self.scope, model), asyncio.get_running_loop()
        watch = asyncio.timeout(seconds)

        def heard() -> None:
            # A timer is slow to move, so it is moved a little further than it has to be.
            if seconds and (watch.when() or 0) < loop.time() + seconds and not watch.expired():
                watch.reschedule(loop.time() + seconds + _SILENCE_SLACK_SECONDS)

        call = ModelCall(model, self.scope.subagent, self.purpose, self.subject, heard)
        token = current_call.set(call)
        try:
            async with watch:
                return await self.send(model)
        except (LimitReached, StorageError):
            raise
        except Exception as error:
            if not watch.expired():
                raise model.explain(error) from error
            self.scope.emit(TokensDiscarded)
            raise model.explain(ProviderError(model.name, "silent", f"was silent for {seconds:g} s.")) from None
        finally:
            current_call.reset(token)
            call.when_over.close()


def silence_allowed(scope: Scope, model: Model) -> float | None:
    """By default both tries end well within the time limit, and leave most of it to a fallback model."""
    if model.timeout_seconds or not model.is_managed:
        return model.timeout_seconds
    config = scope.execution.config
    share = config.max_seconds / (5 if config.fallback_model else 3)
    return min(max(share, _SHORTEST_SILENCE), _LONGEST_SILENCE)
