"""What the owner is told of an agent's files follows from its settings."""

import pytest

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.promises import file_promises

ON_DISK = {"enable_filesystem": True, "filesystem_backend": "filesystem"}
READS = {"read_only_folders": {"/src": "app"}}


@pytest.mark.parametrize(
    ("settings", "certain", "uncertain"),
    [
        ({}, "", ""),
        ({"filesystem_backend": "filesystem", "filesystem_root_dir": "work"}, "", ""),
        ({"memory_files": ["/me.md"]}, "memory_private", ""),
        (READS, "secrets_hidden", ""),
        (READS | {"permissions": [{"paths": [".env"], "mode": "ask"}]}, "secrets_by_permission", ""),
        (ON_DISK, "guests_apart secrets_hidden guest_storage", ""),
        (ON_DISK | {"filesystem_root_dir": "a/{{ user }}"}, "guests_apart restorable secrets_hidden guest_storage", ""),
        (
            ON_DISK | {"filesystem_root_dir": "work", "enable_execute": True},
            "restorable secrets_hidden shell_confined",
            "shared_folder shell_is_final",
        ),
    ],
)
def test_the_promises_for_some_settings(settings, certain, uncertain):
    promises = list(file_promises(AgentConfig(**settings)))
    assert [each.code for each in promises if each.holds] == certain.split()
    assert [each.code for each in promises if not each.holds] == uncertain.split()
