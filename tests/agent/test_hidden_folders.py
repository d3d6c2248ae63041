"""A search passes over hidden folders at its top, unless it is pointed at one."""

import pytest

from tests.support.nodes import say
from tests.support.replies import call


@pytest.mark.parametrize(
    ("search", "found"),
    [
        (call("grep", pattern="needle"), {"/.notes", "/a.txt", "/src/b.txt"}),
        (call("grep", pattern="needle", path="/.rootfs"), {"/.rootfs/c.txt"}),
        (call("glob", pattern=".rootfs/*.txt"), {"/.rootfs/c.txt"}),
    ],
)
def test_hidden_folders_are_searched_only_by_name(build, provider, tmp_path, search, found):
    paths = ["/.notes", "/a.txt", "/src/b.txt", "/.rootfs/c.txt"]
    on_disk = {"filesystem_backend": "filesystem", "filesystem_root_dir": str(tmp_path / "root")}
    provider.script(search)
    build(enable_filesystem=True, initial_files=dict.fromkeys(paths, "needle"), **on_disk)(say())
    assert {path for path in paths if path in provider.last.results[0]} == found
