"""No path that a model can write reaches outside the root."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from deepnode.agent.files.paths import normalise, upload_path
from deepnode.storage.disk import DiskFiles

PARTS = [
    "..",
    ".",
    "",
    "a",
    "a..b",
    "out",
    "out_file",
    "dangling",
    "loop",
    "self",
    "root-twin",
    "secret",
    "~",
    "C:",
    "\0",
]
PATHS = st.builds(
    str.join, st.sampled_from(["/", "\\", "//"]), st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=4)
)


@settings(max_examples=300)
@given(steps=st.lists(st.tuples(st.sampled_from(["read", "write", "delete", "list", "walk"]), PATHS), max_size=5))
def test_nothing_outside_the_root_is_seen_or_changed(tmp_path_factory, steps):
    base = tmp_path_factory.mktemp("confined")
    root, twin = base / "root", base / "root-twin"
    root.mkdir()
    twin.mkdir()
    (twin / "secret").write_text("classified")
    links = {"out": twin, "out_file": twin / "secret", "dangling": twin / "new", "loop": root / "loop", "self": root}
    for name, target in links.items():
        (root / name).symlink_to(target)

    files = DiskFiles(root)
    for action, given_path in steps:
        with suppress(OSError):
            path = normalise(given_path)
            if action == "write":
                files.write(path, b"x")
            elif action in ("list", "walk"):
                assert all(entry.size != len("classified") for entry in getattr(files, action)(path))
            elif action == "delete":
                files.delete(path)
            elif found := files.find(path):
                assert found.read() != b"classified"
    assert sorted(base.iterdir()) == [root, twin]
    assert [(file.name, file.read_text()) for file in twin.iterdir()] == [("secret", "classified")]


@given(PATHS | st.text() | st.text(min_size=300), st.integers(1, 20))
def test_any_attachment_name_lands_directly_in_uploads(name, copy):
    path = upload_path(name, copy)
    assert normalise(path) == path
    assert path.rpartition("/")[0] == "/uploads"
