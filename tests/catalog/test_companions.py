from datetime import UTC, datetime, timedelta

import pytest

from deepnode.catalog.calculator import calculate
from deepnode.catalog.clock import tell_time
from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import call


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2^10 + 1", "1025"),
        (" 7 ÷ 2", "3.5"),
        ("round(sqrt(2), 2)", "1.41"),
        ("10**20", "1" + "0" * 20),
    ],
)
def test_the_calculator_calculates(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    "expression",
    [
        "1/0",
        "9**9**9",
        "'a' * 9",
        "__import__('os')",
        "(1).real",
        "2 +",
        "",
        "1,000",
        "x = 1",
        "(-1)**0.5",
        "1e308 * 10",
    ],
)
def test_the_calculator_refuses(expression):
    with pytest.raises(ValueError, match=r"calculate|allowed|real number"):
        calculate(expression)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", " asia/tokyo", "Tokyo"])
def test_the_clock_tells_the_time_in_a_zone(zone):
    before = datetime.now(UTC).replace(microsecond=0)
    told = datetime.fromisoformat(tell_time(zone).split()[0])
    assert before <= told <= datetime.now(UTC)
    assert told.utcoffset() == timedelta(hours=9)


@pytest.mark.parametrize("arguments", [{}, {"timezone": ""}])
async def test_the_clock_is_in_the_workflows_zone_by_default(send, provider, arguments):
    provider.script(call("datetime", **arguments))
    await send(workflow(model_config(provider), tools=["datetime"], timezone="Asia/Tokyo"))
    assert provider.last.results[0].endswith("Asia/Tokyo)")
    assert "+09:00" in provider.last.results[0]


def test_an_unknown_zone_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'Europe/Berlin'"):
        tell_time("Europe/Berlim")


def scripted(script, **agent):
    return workflow({"script": script}, agent, ["calculator"], "scripted_model")


SUM = {"tool_calls": [{"name": "calculator", "args": {"expression": "1+1"}}]}


@pytest.mark.parametrize(("memory", "replies"), [(True, ["one", "two", "one"]), (False, ["one", "one", "one"])])
async def test_a_script_goes_on_with_the_conversation_and_then_starts_again(send, memory, replies):
    document = scripted([SUM, "one", "two"], conversation_memory=memory)
    assert [(await send(document)).output for _ in range(3)] == replies


async def test_when_picks_steps_by_the_message_and_not_by_the_prompt(send):
    script = [{"when": "Refund", **SUM}, {"when": "refund", "text": "Refunded."}, "Hello."]
    document = scripted(script, conversation_memory=True, system_prompt="You handle refunds.")
    replies = [(await send(document, text)).output for text in ("hi", "a REFUND please", "hi")]
    assert replies == ["Hello.", "Refunded.", "Hello."]


async def test_a_script_has_steps_for_subagents_and_reports_usage_as_scripted_and_free(send):
    delegate = {"tool_calls": [{"name": "task", "args": {"subagent_type": "a", "description": "go"}}]}
    script = [delegate, {"agent": "a", "text": "Report.", "input_tokens": 7, "output_tokens": 2}, "Done."]
    run = await send(scripted(script, subagents=[helper("a", model="openai:gpt-4o")]))
    assert [message.content for message in run.nodes["agent"].messages] == ["", "Report.", "Done."]
    assert (list(run.usage.by_model), run.usage.total_tokens, run.usage.cost_usd) == (["scripted"], 9, 0)


async def test_a_step_can_fail_or_take_its_time(send):
    assert "failed: out of order" in (await send(scripted([{"error": "out of order"}]))).error
    assert (await send(scripted([{"text": "late", "delay_seconds": 60}], max_seconds=0.2))).status == "stopped"
