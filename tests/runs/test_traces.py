"""Runs as OpenTelemetry traces."""

import json
import socket
import sys

import pytest

from deepnode.plumbing.redaction import remember_secret
from deepnode.runs.traces.switch import flush_traces, traces
from tests.support.cluster import Cluster
from tests.support.nodes import add_step, model_config, save, workflow
from tests.support.replies import Reply, call, failure
from tests.support.servers import wait_until
from tests.support.traces import Collector, delegating, paths, tokens

CHAT = "chat gpt-4o-mini"
CLERK = "invoke_agent agent > execute_tool task > invoke_agent clerk"
DELEGATION = [
    "invoke_agent agent",
    *[f"invoke_agent agent > {CHAT}"] * 2,
    "invoke_agent agent > execute_tool task",
    CLERK,
    f"{CLERK} > approval calculator",
    *[f"{CLERK} > {CHAT}"] * 2,
    f"{CLERK} > execute_tool calculator",
    "step chat",
]
WITH_TEXT = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
PATIENT = {"OTEL_BSP_SCHEDULE_DELAY": "600000", "OTEL_BSP_EXPORT_TIMEOUT": "600000"}
SPENDING_STEP = """
from deepnode import NodeConfig, NodeSpec, Port, StepResult, Usage

async def spend(given, control):
    return StepResult({"output": "spent"}, usage=Usage(llm_calls=1, total_tokens=7))

SPEC = NodeSpec(
    type="spender",
    kind="step",
    title="Spender",
    description="Spends.",
    config=NodeConfig,
    build=lambda config, context: spend,
    inputs=(Port("messages", "MESSAGES", "The text."),),
    outputs=(Port("output", "STRING", "A word."),),
)
"""


@pytest.fixture
def collector():
    with Collector() as started:
        yield started


@pytest.fixture
def set_variables(monkeypatch, collector):
    def set_them(**more):
        for name, value in (collector.environment | more).items():
            monkeypatch.setenv(name, value)
        traces.cache_clear()

    yield set_them
    traces.cache_clear()


@pytest.fixture
def traced(request, set_variables, collector):
    """Runs a workflow in this process, and returns the run and all spans that were sent."""

    async def run(document, text="hi", **variables):
        set_variables(**PATIENT, **variables)
        done = await request.getfixturevalue("send")(document, text)
        flush_traces()
        return done, collector.spans()

    return run


def named(spans, name):
    return sorted((span for span in spans if span.name == name), key=lambda span: span.start)


def test_a_run_with_a_subagent_and_a_pause_is_one_trace_across_a_restart(set_variables, collector, request, provider):
    set_variables(OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20key")
    server = request.getfixturevalue("server")
    server.put(delegating(provider))
    waiting = server.send("A private question.", user="ada")
    wait_until(lambda: len(collector.spans()) == 3)
    assert tokens(collector.spans()) == waiting["usage"]["total_tokens"] == 220

    server.restart()
    server.decide(waiting)
    done, spans = server.run(waiting), collector.whole_trace()
    assert paths(spans) == DELEGATION
    assert len({span.trace for span in spans}) == 1
    assert tokens(spans) == tokens(named(spans, CHAT)) == done["usage"]["total_tokens"] == 770
    assert sum(span.attributes.get("gen_ai.usage.cost", 0) for span in spans) == pytest.approx(
        done["usage"]["cost_usd"]
    )
    assert sum(span.attributes.get("gen_ai.usage.cache_read.input_tokens", 0) for span in spans) == 60
    assert {span.attributes["gen_ai.conversation.id"] for span in spans} == {"ada:helper"}
    assert {span.attributes["user.id"] for span in spans} == {"ada"}
    (approval,), (delegation,) = named(spans, "approval calculator"), named(spans, "execute_tool task")
    assert approval.attributes["deepnode.decision"] == "approve"
    assert delegation.start <= approval.start <= approval.end <= delegation.end
    assert b"private" not in collector.bytes()
    assert collector.visits[0].headers["authorization"] == "Bearer key"


@pytest.mark.databases("postgres")
def test_another_worker_completes_the_trace_and_each_sends_its_part_as_it_stops(
    set_variables, collector, provider, tmp_path
):
    set_variables(**PATIENT)
    with Cluster(tmp_path) as cluster:
        cluster.server.put(delegating(provider))
        (first,) = cluster.add_workers(1)
        waiting = cluster.server.send()
        first.terminate()
        first.wait()
        (second,) = cluster.add_workers(1)
        cluster.server.decide(waiting)
        done = cluster.server.run(waiting)
        second.terminate()
        second.wait()
    assert paths(collector.spans()) == DELEGATION
    assert tokens(collector.spans()) == done["usage"]["total_tokens"]


async def test_text_is_sent_when_it_is_asked_for_and_a_secret_never(traced, collector, provider):
    remember_secret("sk-a-traced-secret")
    provider.script(call("calculator", expression="6*7"), "It is 42.")
    document = workflow(model_config(provider), tools=["calculator"])
    _, spans = await traced(document, "Use sk-a-traced-secret", **WITH_TEXT)
    last, (tool,) = named(spans, CHAT)[-1].attributes, named(spans, "execute_tool calculator")
    *_, calling, result = json.loads(last["gen_ai.input.messages"])
    assert calling["parts"][0]["arguments"] == {"expression": "6*7"}
    assert result["parts"][0]["response"] == tool.attributes["gen_ai.tool.call.result"] == "42"
    assert json.loads(last["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": "It is 42."}]
    assert named(spans, "invoke_workflow helper")[0].attributes["input.value"] == "Use [secret]"
    assert b"sk-a-traced-secret" not in collector.bytes()


async def test_a_failure_is_marked_with_a_code_and_not_with_its_words(traced, collector, provider):
    provider.script(failure(500, "private trouble"), call("private_tool"), failure(401, "private trouble"))
    run, spans = await traced(workflow(model_config(provider), tools=["calculator"]))
    errors = {span.name: span.attributes["error.type"] for span in spans if "error.type" in span.attributes}
    assert errors == {
        "invoke_workflow helper": "failed",
        "invoke_agent agent": "failed",
        "execute_tool (unknown)": "refused",
        CHAT: "unfinished",
    }
    assert tokens(spans) == run.usage.total_tokens == 110
    assert b"private" not in collector.bytes()


async def test_a_refused_call_of_a_real_tool_has_its_name(traced, provider):
    provider.script(call("calculator"))
    _, spans = await traced(workflow(model_config(provider), tools=["calculator"]))
    assert named(spans, "execute_tool calculator")[0].attributes["error.type"] == "refused"


async def test_a_call_whose_usage_is_not_reported_has_no_counts(traced, provider):
    provider.script(Reply("ok", usage=None))
    _, spans = await traced(workflow(model_config(provider)))
    assert [name for name in named(spans, CHAT)[0].attributes if name.startswith("gen_ai.usage")] == []


def test_usage_that_a_plugins_step_reports_is_on_a_model_span_too(set_variables, collector, request, provider):
    set_variables()
    server = request.getfixturevalue("server")
    server.install_plugin(SPENDING_STEP, spender="SPEC")
    server.put(add_step(workflow(model_config(provider)), "spender", ["agent"], kind="spender"))
    run, spans = server.send(), collector.whole_trace()
    assert "step spender > chat unknown" in paths(spans)
    assert tokens(spans) == run["usage"]["total_tokens"] == 117


def test_a_command_sends_its_trace_before_it_exits(set_variables, collector, cli, provider, tmp_path):
    set_variables(**PATIENT)
    done = cli("run", save(workflow(model_config(provider)), tmp_path), "--message", "hi")
    assert done.returncode == 0, done.stderr
    assert tokens(collector.spans()) == 110


def test_a_trace_server_that_never_answers_holds_up_neither_a_run_nor_a_shutdown(set_variables, request, provider):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        set_variables(OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{silent.getsockname()[1]}")
        server = request.getfixturevalue("server")
        server.put(workflow(model_config(provider)))
        server.send()
        with silent.accept()[0]:
            assert server.send()["output"] == "ok"
            server.process.terminate()
            server.process.wait()  # The request would wait for longer than a test may take.


@pytest.mark.parametrize(
    "variables",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": ""},
        {"OTEL_SDK_DISABLED": "true"},
        {"OTEL_TRACES_EXPORTER": "none"},
    ],
)
async def test_with_tracing_off_its_code_is_not_loaded(traced, provider, monkeypatch, caplog, variables):
    monkeypatch.setitem(sys.modules, "deepnode.runs.traces.otlp", None)
    _, spans = await traced(workflow(model_config(provider)), **variables)
    assert spans == []
    assert "No traces" not in caplog.text


async def test_the_standard_sampler_decides(traced, provider):
    _, spans = await traced(workflow(model_config(provider)), OTEL_TRACES_SAMPLER="parentbased_always_off")
    assert spans == []


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "sends http/protobuf, not grpc"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "localhost:6006"}, "has to begin with http://"),
        ({}, "pip install '.[otel]'"),
    ],
)
async def test_a_mistake_is_logged_and_fails_no_run(traced, provider, monkeypatch, caplog, variables, said):
    monkeypatch.setitem(sys.modules, "deepnode.runs.traces.otlp", None)
    run, _ = await traced(workflow(model_config(provider)), **variables)
    assert run.output == "ok"
    assert said in caplog.text
