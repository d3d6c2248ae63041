"""A large YAML file is parsed by a reader, and comes out as a small one does."""

import pytest

from deepnode.documents import data_files
from deepnode.documents.data_files import parse_data
from deepnode.spec.errors import InputError, TooLargeError

LIMIT = 1024 * 1024
PADDING = f"# {'-' * 200_000}\n"


def test_a_large_yaml_file_is_not_parsed_in_this_process(monkeypatch):
    text = "base: &base {country: no, size: 1.5, name: Zoë}\ncopy: {<<: *base, day: 2026-01-01, none: ~}\n"
    small = parse_data(text.encode(), LIMIT)
    monkeypatch.delattr(data_files, "_parse_yaml")
    assert parse_data((text + PADDING).encode(), LIMIT) == small


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("a: 1\na: 2\n", InputError, "Line 2: the key 'a' is there twice"),
        ("a: !!binary aGk=\n", InputError, "a value of the type bytes"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 100}]\n", TooLargeError, "once its aliases are written out"),
    ],
    ids=["repeated key", "bytes", "aliases"],
)
def test_a_large_yaml_file_is_refused_in_the_same_words(text, kind, cause):
    with pytest.raises(kind, match=cause):
        parse_data((text + PADDING).encode(), LIMIT)
