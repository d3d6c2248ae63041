"""Pipelit's environment keeps the start-up hook that a release installed, and it imports deepnode by path."""


def test_the_hook_that_pipelits_environment_holds_finds_pipelit(tmp_path):
    # The installed hook has this import, and passes over an ImportError in silence.
    from deepnode.hosts.pipelit.hook import find_spec

    for file in ("components/__init__.py", "components/deep_agent.py", "services/orchestrator.py"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    assert find_spec("components", [str(tmp_path)]).origin == str(tmp_path / "components/__init__.py")
    assert find_spec("components", [str(tmp_path / "services")]) is None
