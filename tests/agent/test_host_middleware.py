"""`build_deep_agent(middleware=…)` takes LangChain's and deepagents' middleware, with all of their hooks."""

import pytest
from deepagents.middleware.rubric import RubricMiddleware
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    TodoListMiddleware,
    wrap_model_call,
)

from deepnode import ConfigError
from tests.support.nodes import decide, make_tool, say
from tests.support.replies import call

ADDRESS = "someone@example.com"


@pytest.fixture
def with_middleware(build):
    return lambda *middleware, **config: build(options={"middleware": middleware}, **config)


def test_pii_is_blocked_and_reaches_the_model_in_no_later_turn(with_middleware, provider):
    node = with_middleware(PIIMiddleware("email", strategy="block"), conversation_memory=True)
    blocked = node(say(f"Write to {ADDRESS}"))
    assert blocked["_status"] == "failed"
    assert "email" in blocked["_error"]
    assert provider.requests == []
    assert node(say("Then just say hello."))["output"] == "ok"
    assert ADDRESS not in provider.last.text


def test_pii_is_redacted_for_triage_and_in_memory_too(with_middleware, provider):
    node = with_middleware(PIIMiddleware("email"), conversation_memory=True, enable_triage=True)
    for text in (f"Write to {ADDRESS}", "Thanks."):
        node(say(text))
    assert "[REDACTED_EMAIL]" in provider.last.text
    assert not any(ADDRESS in request.text for request in provider.requests)


@pytest.mark.filterwarnings("ignore:.*beta")
def test_a_rubric_sends_the_answer_back_and_its_grader_is_counted(with_middleware, chat_model, provider):
    def verdict(result, **criterion):
        return call("GraderResponse", result=result, explanation="See.", criteria=[{"name": "Polite", **criterion}])

    provider.script("Go away.", "Hello, and welcome.", to="gpt-4o-mini")
    grades = verdict("needs_revision", passed=False, gap="It is rude."), verdict("satisfied", passed=True)
    provider.script(*grades, to="grader")
    result = with_middleware(RubricMiddleware(model=chat_model(name="grader")))(say(rubric="- Polite"))
    assert (result["output"], result["usage"]["llm_calls"]) == ("Hello, and welcome.", 4)
    assert "It is rude." in provider.sent_to("gpt-4o-mini")[-1].text


def test_every_hook_runs_and_its_tool_can_need_approval(with_middleware, provider):
    seen = []

    class Recorder(AgentMiddleware):
        tools = (make_tool("own"),)

        def before_agent(self, state, runtime):
            seen.append("before_agent")

        def before_model(self, state, runtime):
            seen.append("before_model")

        def after_model(self, state, runtime):
            seen.append("after_model")

        def after_agent(self, state, runtime):
            seen.append("after_agent")

        async def awrap_model_call(self, request, handler):
            seen.append(request.system_prompt)
            return await handler(request)

        async def awrap_tool_call(self, request, handler):
            seen.append("tool")
            return await handler(request)

    node, state = with_middleware(Recorder(), system_prompt="Be kind.", require_approval=["own"]), say(execution_id="a")
    provider.script(call("own"))
    waiting = node(state)
    step = ["before_model", "Be kind.", "after_model"]
    assert seen == ["before_agent", *step]
    assert node.resume(state, decide(waiting))["output"] == "ok"
    assert seen == ["before_agent", *step, "tool", *step, "after_agent"]


def test_its_steps_do_not_use_up_the_call_limit(with_middleware, provider):
    guards = [PIIMiddleware(kind, apply_to_output=True) for kind in ("email", "ip", "url", "credit_card")]
    provider.script(*(call("lookup", query=str(number)) for number in range(4)))
    assert with_middleware(*guards, tools=[make_tool()], max_model_calls=5)(say())["_status"] == "completed"


@pytest.mark.parametrize(
    ("middleware", "words"),
    [
        ([PIIMiddleware], "not an instance"),
        ([PIIMiddleware("email"), PIIMiddleware("email")], "two of them"),
        ([HumanInTheLoopMiddleware({"a": True})], "require_approval"),
        ([wrap_model_call(lambda request, handler: handler(request))], "needs awrap_model_call"),
        ([TodoListMiddleware()], "'write_todos', which the agent already has"),
    ],
)
def test_what_cannot_work_is_refused_at_the_build(with_middleware, middleware, words):
    with pytest.raises(ConfigError, match=words):
        with_middleware(*middleware, enable_todos=True)
