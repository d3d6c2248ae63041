import pytest

from tests.support.nodes import say
from tests.support.replies import call

GUESSED = "It is not UTF-8, and its encoding was guessed as "


@pytest.fixture
def told(build, provider, tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "names.csv").write_bytes("name,city\nHélène,Paris\n".encode("cp1252"))
    (root / "plain.txt").write_text("Helen")

    async def run(*calls):
        provider.script(*calls)
        node = build(enable_filesystem=True, filesystem_backend="filesystem", filesystem_root_dir=str(root))
        await node.ainvoke(say())
        return provider.last.results

    return run


async def test_a_guess_is_named_and_the_model_can_name_another(told):
    guessed, named, unknown, searched = await told(
        *(call("read_file", file_path="/names.csv", encoding=each) for each in ("", "latin-1", "punycode")),
        call("grep", pattern="Paris"),
    )
    assert GUESSED in guessed
    assert named == "name,city\nHélène,Paris"
    assert "'punycode' is not an encoding" in unknown
    assert "the encoding was guessed: /names.csv as " in searched


async def test_ascii_is_utf8(told):
    edit = call("edit_file", file_path="/plain.txt", old_string="Helen", new_string="Hélène 商品")
    before, _, after = await told(read := call("read_file", file_path="/plain.txt"), edit, read)
    assert before == "Helen"
    assert after == "Hélène 商品"
