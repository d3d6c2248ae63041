"""People's own files and folders, through the file tools."""

import unicodedata

import pytest

from deepnode import ConfigError
from tests.support.documents import PNG, docx, pdf, xlsx
from tests.support.nodes import say
from tests.support.office import workbook
from tests.support.replies import call, calls

DECOMPOSED = unicodedata.normalize("NFD", "Résumé")


@pytest.fixture
def told(provider):
    """What the model is told of each call."""

    def run(node, *steps, **state):
        provider.script(*steps, "ok")
        run.result = node(say(**state))
        return provider.last.results[-len(steps) :]

    return run


def test_grep_searches_documents_and_says_what_it_skipped(build, told):
    files = {
        "a.docx": docx("Intro", "The Deposit is 900."),
        "b.xlsx": xlsx(One=[["x"]], Two=[["y"]] * 5 + [["deposit", 5]]),
        "c.pdf": pdf("x", password="p"),
        "d.png": PNG,
        "e.pyc": b"\xa7\r\r\n" + bytes(60),
    }
    steps = call("grep", pattern="deposit", ignore_case=True, context=0), call("grep", pattern="Deposit")
    any_case, exact = told(build(enable_filesystem=True), *steps, files=files)
    assert any_case.splitlines() == [
        "/uploads/a.docx:",
        "  2: The Deposit is 900.",
        "/uploads/b.xlsx:",
        "  [Sheet: Two]",
        "  10: 6 | deposit | 5 |",
        "[Skipped: /uploads/c.pdf (the PDF is locked with a password); 2 binary files.]",
    ]
    assert exact.startswith("/uploads/a.docx:\n  1- Intro\n  2: The Deposit is 900.\n[Skipped")


def test_a_workbook_gives_its_formulas_on_request(build, told):
    book = workbook("<row><c><f>SUM(B2:B11)</f><v>90</v></c></row>")
    steps = (call("read_file", file_path="/uploads/a.xlsx", raw=raw) for raw in (False, True))
    shown, raw = told(build(), *steps, files={"a.xlsx": book})
    assert shown.startswith("[Sheet: Data]\n1 | 90 |\n\n[Cells are as Excel shows them. For formulas")
    assert raw == "[Sheet: Data]\n1 | =SUM(B2:B11) → 90 |"


def test_grep_says_when_there_are_more_matches(build, told):
    (found,) = told(
        build(enable_filesystem=True), call("grep", pattern="x"), files={"a": b"x\n" * 150, "b": b"x\n" * 99}
    )
    assert (found.count(": x"), found.splitlines()[-1][:32]) == (200, "[These are the first 200 matches")


def test_one_unreadable_file_is_named_and_the_others_work(build, told):
    steps = [call("read_file", file_path=f"/uploads/{name}.docx") for name in "ab"]
    bad, good = told(build(), *steps, files={"a.docx": docx("x")[:99], "b.docx": docx("Fine.")})
    assert (bad, good) == ("Error: Cannot read '/uploads/a.docx': it is damaged. Open it, and save it again.", "Fine.")
    assert told.result["_warnings"] == [bad.removeprefix("Error: ")]


def test_a_page_is_as_long_as_fits_and_says_where_the_next_starts(build, told):
    files = {"short.txt": b"a\n" * 3000, "long.txt": (b"a" * 99 + b"\n") * 3000}
    short, long = told(build(), *(call("read_file", file_path=f"/uploads/{name}") for name in files), files=files)
    assert short.count("a") == 3000
    assert long.endswith("[Lines 1 to 160 of 3000. For more, read again with the offset 160.]")


def test_html_is_text_unless_its_markup_is_wanted(build, told):
    page, read = "<p class='lead'>Hello</p>", {"file_path": "/uploads/a.html"}
    text, raw, found, _, own = told(
        build(enable_filesystem=True),
        call("read_file", **read),
        call("read_file", **read, raw=True),
        call("grep", pattern="lead"),
        call("write_file", file_path="/b.html", content=page),
        call("read_file", file_path="/b.html"),
        files={"a.html": page.encode()},
    )
    assert text.startswith("Hello\n\n[This is the page's text.")
    assert (raw, own, found) == (page, page, f"/uploads/a.html (raw):\n  1: {page}")


@pytest.mark.parametrize(
    ("content", "new", "after"),
    [
        ("Товар;Цена\r\nХлеб;45".encode("cp1251"), "50 руб", "Товар;Цена\r\nХлеб;50 руб".encode("cp1251")),
        ("\ufeffGröße;".encode() + b"\xff;45", "50", "\ufeffGröße;".encode() + b"\xff;50"),
        ("Товар;Цена\nХлеб;45".encode("cp1251"), "价", "which has no '价'"),
        (docx("45"), "50", "can be read but not edited"),
    ],
    ids=["cp1251", "stray byte", "no such character", "docx"],
)
def test_an_edit_changes_only_what_was_asked_or_is_refused(build, told, content, new, after):
    edit = call("edit_file", file_path="/uploads/a", old_string="45", new_string=new)
    (result,) = told(build(enable_filesystem=True), edit, files={"a": content})
    assert told.result["files"] == ({"/uploads/a": after} if isinstance(after, bytes) else {})
    assert isinstance(after, bytes) or after in result


def test_a_name_from_a_mac_is_found_changed_in_place_and_ruled(build, told, tmp_path):
    (folder := tmp_path / "root" / DECOMPOSED).mkdir(parents=True)
    (folder / f"{DECOMPOSED}.txt").write_text("old")
    (folder / f"{DECOMPOSED}.key").write_text("needle")
    node = build(
        enable_filesystem=True,
        filesystem_backend="filesystem",
        filesystem_root_dir=str(folder.parent),
        permissions=[{"paths": ["Résumé.key"], "mode": "deny"}],
        after_outside_text="allow",
    )
    _, attached, named, denied = told(
        node,
        call("edit_file", file_path="/Résumé/Résumé.txt", old_string="old", new_string="new"),
        call("read_file", file_path="/uploads/Résumé.txt"),
        call("glob", pattern="Résumé.txt", path="/Résumé"),
        call("read_file", file_path="/Résumé/Résumé.key"),
        files={f"{DECOMPOSED}.txt": b"attached"},
    )
    assert sorted(file.read_text() for file in folder.parent.glob("[!.]*/*")) == ["needle", "new"]
    assert attached == "attached"
    assert DECOMPOSED in named
    assert "permission denied" in denied


@pytest.mark.parametrize("remembers", [True, False])
def test_a_conversations_files_last_until_it_is_forgotten(build, told, remembers):
    node = build(enable_filesystem=True, filesystem_backend="conversation", conversation_memory=remembers)
    told(node, call("write_file", file_path="/a.md", content="kept"), files={"in.txt": b"x"}, user="1")
    assert told(node, call("glob", pattern="*"), user="1") == ["['/a.md', '/uploads/in.txt']"]
    for other in ({"user": "2"}, {"user": "1", "chat": "other"}):
        assert told(node, call("ls"), **other) == ["No files found"]
    node.forget(say(user="1"))
    assert told(node, call("ls"), user="1") == ["No files found"]


def test_each_user_gets_a_folder_of_their_own(build, told, tmp_path):
    root = f"{tmp_path}/data/{{{{ user }}}}"
    node = build(enable_filesystem=True, filesystem_backend="filesystem", filesystem_root_dir=root)
    for user in ("ada", "Ada", "../ada", ".."):
        assert (
            told(node, call("ls"), call("write_file", file_path="/a", content=user), user=user)[0] == "No files found"
        )
    assert len(list(tmp_path.glob("data/*/a"))) == 4
    assert (tmp_path / "data/ada/a").read_text() == "ada"


@pytest.mark.parametrize("backend", ["off", "state", "conversation", "store", "filesystem"])
def test_a_read_only_folder_is_read_and_never_changed(build, provider, tmp_path, backend):
    (tmp_path / "app/lib").mkdir(parents=True)
    (tmp_path / "app/lib/a.py").write_text("needle")
    files = {} if backend == "off" else {"enable_filesystem": True, "filesystem_backend": backend}
    node = build(read_only_folders={"/code/src": "app"}, options={"base_dir": tmp_path}, **files)
    path = {"file_path": "/code/src/lib/a.py"}
    provider.script(
        calls(call("ls"), call("ls", path="/code"), call("grep", pattern="needle"), call("read_file", **path)),
        calls(call("write_file", **path, content="x"), call("delete", file_path="/code/src")),
    )
    node(say())
    assert provider.last.results[:4] == ["/code/", "/code/src/", "/code/src/lib/a.py:\n  1: needle", "needle"]
    assert all(("no tool" if backend == "off" else "read-only") in each for each in provider.last.results[4:])
    assert (tmp_path / "app/lib/a.py").read_text() == "needle"


def test_a_link_in_a_read_only_folder_does_not_get_past_a_rule(build, told, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/.env").write_text("needle")
    (tmp_path / "app/link").symlink_to(".env")
    node = build(read_only_folders={"/src": f"{tmp_path}/app"}, permissions=[{"paths": [".env"], "mode": "deny"}])
    assert "permission denied" in told(node, call("read_file", file_path="/src/link"))[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"read_only_folders": {"/src": "nowhere"}}, "there is no folder"),
        ({"read_only_folders": {"/a": ".", "/a/b": "."}}, "overlaps '/a'"),
        ({"read_only_folders": {"/uploads": "."}}, "reserved"),
        ({"filesystem_root_dir": "data/{{ trigger.user }}"}, "the only expression"),
        ({"filesystem_root_dir": "{{ user }}"}, "a folder of their own around them"),
        ({"shell_packages": ["--index-url=http://example.com"]}, "not a package"),
        ({"shell_packages": ["a @ http://example.com/a.whl"]}, "not a package"),
    ],
)
def test_a_setting_that_cannot_hold_is_an_error(build, settings, cause):
    with pytest.raises(ConfigError, match=cause):
        build(**settings)


def test_skills_load_at_any_depth(build, provider, tmp_path):
    for folder in ("top", "office/sheets", "office/text/letters", "top/examples/inner"):
        (tmp_path / "skills" / folder).mkdir(parents=True)
        (tmp_path / "skills" / folder / "SKILL.md").write_text("---\ndescription: Helps.\n---")
    (tmp_path / "skills/office/circle").symlink_to(tmp_path / "skills")
    build(skills=[str(tmp_path / "skills")])(say())
    listed = [line.split("/")[2] for line in provider.last.system.splitlines() if line.startswith("- /skills")]
    assert sorted(listed) == ["letters", "sheets", "top"]
