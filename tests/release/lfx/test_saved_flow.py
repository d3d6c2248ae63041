"""Runs in the environment of `make test-lowest`."""

from tests.release import snapshots
from tests.release.saved_flow import run_flow
from tests.support.replies import call, task


def test_a_saved_flow_keeps_its_settings_its_wiring_and_its_conversation(tmp_path, provider):
    recorded = snapshots.load("langflow")
    snapshots.restore(recorded, tmp_path / "home")
    provider.script(task("researcher"), "It is 42.", to="You were saved.")
    provider.script(call("evaluate_expression", expression="6*7"), "42", to="the researcher")
    assert run_flow(recorded["flow"], "What is it?", tmp_path, provider) == "It is 42."
    assert "42" in provider.sent_to("the researcher")[-1].results[0]
    assert provider.last.texts("assistant")[0] == "Noted."
