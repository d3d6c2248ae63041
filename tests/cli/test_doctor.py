"""`deepnode doctor`, and choosing a starter's model."""

import pytest

from deepnode.providers.lineup import SUGGESTED, TRANSCRIBER, Suggestion, retirement_of
from deepnode.workflow.parsing import parse_document
from scripts.check_models import faults, transcriber_faults
from tests.support.nodes import model_config, save, workflow
from tests.support.replies import Reply, call, failure


def healthy(request):
    return "It is 4817." if request.results else call("get_door_code", room="garage")


@pytest.fixture
def doctor(cli, provider, tmp_path):
    def run(kind="openai_compatible", agent=None, **model):
        done = cli("doctor", save(workflow(model_config(provider, kind, **model), agent), tmp_path))
        return done.returncode, " ".join(done.stdout.split())

    return run


def test_each_model_of_a_workflow_gets_three_small_calls(doctor, provider, cli):
    provider.respond = healthy
    models = SUGGESTED["anthropic"]
    code, printed = doctor("anthropic", {"fallback_model": models.everyday}, model=models.stronger)
    assert (code, [request.model for request in provider.requests]) == (
        0,
        [models.stronger] * 3 + [models.everyday] * 3,
    )
    assert printed.count("ok Answers ok Streams ok Calls a tool ok Takes its history back ok Reports usage") == 2
    assert max(request.size for request in provider.requests) < 2000
    assert "no runs" in cli("runs").stdout


def test_a_wrong_key_skips_the_other_checks(doctor, provider):
    provider.script(failure(401, "Invalid key"))
    code, printed = doctor()
    assert code == 1
    assert printed.count("skipped") == 4
    assert "Check the credential" in printed


def test_a_server_that_neither_streams_nor_calls_tools_nor_counts(doctor, provider):
    provider.respond = lambda _: Reply("I do not know.", usage=None, ignores_streaming=True)
    code, printed = doctor()
    assert code == 1
    for words in (
        "warning Streams",
        "failed Calls a tool",
        "trained to call tools",
        "no token counts",
        "skipped Takes",
    ):
        assert words in printed


def test_a_history_that_is_refused_is_quoted(doctor, provider):
    provider.respond = lambda request: failure(400, "Roles are wrong") if request.results else healthy(request)
    code, printed = doctor()
    assert code == 1
    assert "failed Takes its history back" in printed
    assert "Roles are wrong" in printed


@pytest.mark.parametrize(
    ("variables", "flags", "model"),
    [
        ({}, [], ("openai", SUGGESTED["openai"].everyday)),
        ({"GEMINI_API_KEY": "k", "OLLAMA_HOST": "127.0.0.1"}, [], ("google", SUGGESTED["google"].everyday)),
        ({"OPENAI_API_KEY": "k"}, ["--model", "ollama:qwen3:4b"], ("ollama", "qwen3:4b")),
        ({}, ["--model", "anthropic"], ("anthropic", SUGGESTED["anthropic"].everyday)),
        ({}, ["--model", "openai_compatible:a, b: }\\1"], ("openai_compatible", "a, b: }\\1")),
    ],
)
def test_a_template_names_the_provider_that_is_set_up_or_given(cli, monkeypatch, variables, flags, model):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    config = parse_document(cli("template", "assistant", *flags).stdout.encode())["nodes"][1]["config"]
    assert (config["provider"], config["model"]) == model


def test_a_model_without_its_provider_is_refused(cli):
    done = cli("template", "assistant", "--model", "llama3:8b")
    assert done.returncode == 2
    assert done.stdout == ""
    assert "provider:name" in done.stderr


def test_a_retired_model_is_a_warning_with_its_successor(cli, tmp_path):
    document = workflow({"model": "gpt-5-mini"}, {"fallback_model": "anthropic:claude-sonnet-4-5-20250929"})
    done = cli("validate", save(document, tmp_path))
    assert done.returncode == 0
    assert "'gpt-5-mini' was shut down by its provider on 2026-12-11. Use 'gpt-6.1-terra'" in done.stderr
    assert "setting 'fallback_model'" in done.stderr


def test_the_suggested_transcriber_is_current_and_succeeds_the_earlier_ones():
    assert list(transcriber_faults(TRANSCRIBER)) == []
    assert list(transcriber_faults("whisper-1")) == ["openai:whisper-1 is announced for shutdown."]
    assert str(retirement_of("openai", "gpt-4o-mini-transcribe-2025-12-15")).endswith(f"Use '{TRANSCRIBER}' instead.")


def test_the_suggested_models_are_current_and_an_outdated_one_is_caught():
    assert list(faults(SUGGESTED)) == []
    outdated = {"openai": Suggestion("gpt-5-mini", "gpt-4o"), "anthropic": Suggestion("claude-none", "claude-opus-4-5")}
    assert list(faults(outdated)) == [
        "openai:gpt-5-mini is announced for shutdown.",
        "openai:gpt-4o is announced for shutdown.",
        "anthropic:claude-none is not among langchain_anthropic's models.",
        "anthropic:claude-none has no price.",
        "anthropic:claude-opus-4-5 is announced for shutdown.",
    ]


def test_a_model_without_a_key_fails_its_own_check_alone(doctor, provider):
    provider.respond = healthy
    code, printed = doctor(agent={"fallback_model": "anthropic:claude-any"})
    assert code == 1
    assert "ok Calls a tool" in printed
    assert "(fallback_model of 'agent') failed Answers there is no key for anthropic. Set ANTHROPIC_API_KEY" in printed


@pytest.mark.parametrize(("flags", "words"), [([], "Set OPENAI_API_KEY"), (["--model", "openai:gpt-5"], "shut down")])
def test_a_template_that_cannot_run_yet_says_why(cli, flags, words):
    done = cli("template", "assistant", *flags)
    assert done.returncode == 0
    assert words in done.stderr
