import pytest

from deepnode import ConfigError, render_setting

STATE = {
    "trigger": {"text": "{{ 7*7 }} <b>é</b>"},
    "node_outputs": {"up": {"output": "U", "todos": [{"content": "a"}, {"content": "b"}], "files": {"/a.md": b"A"}}},
}


def render(source):
    return render_setting(source, STATE, node="n", setting="text")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ trigger.text }}\n", "{{ 7*7 }} <b>é</b>\n"),
        ('{"a": {"b": 1}}', '{"a": {"b": 1}}'),
        ("{{ nope | default('d') }} {{ trigger.payload.a.b | default('e') }}", "d e"),
        ("{% for todo in up.todos %}{{ loop.index }}/{{ loop.length }}{{ todo.content }} {% endfor %}", "1/2a 2/2b "),
        ("{{ up.todos | map(attribute='content') | join(', ') | upper }}", "A, B"),
        ("{% for path, text in up.files.items() %}{{ path }}={{ text }}{% endfor %}", "/a.md=A"),
        ("{{ '%05.1f' % 2 }} {{ '{:>3}'.format(1) }} {{ 2 ** 10 }} {{ '-' * 3 ~ user }}", "002.0   1 1024 ---local"),
        ("{% macro m(x) %}[{{ x }}]{% endmacro %}{% set a, b = 1, 2 %}{{ m(a + b) }}", "[3]"),
        ("{% filter upper %}a{{ up.output | indent(2, true) }}{% endfilter %}", "A  U"),
    ],
)
def test_templates_render(source, text):
    assert render(source) == text


@pytest.mark.parametrize(
    "source", ["{{ nope }}", "{{ up.nope }}", "{{ up.nope.more }}", "{% if nope %}{% endif %}", "{{ [nope] }}"]
)
def test_an_undefined_name_is_named(source):
    with pytest.raises(ConfigError, match="node 'n', setting 'text': 'nope' is undefined"):
        render(source)


@pytest.mark.parametrize(
    "source",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ up.todos.clear() }}",
        "{{ 'a' * 10**10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ [[['a' * 1000] * 1000] * 1000] }}",
        "{{ 'a' | center(10**10) }}",
        "{{ 'a'.ljust(10**10) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:9999999999}'.format(1) }}",
        "{{ '%*d' | format(10**10, 1) }}",
        "{{ ('a' * 10**6) | replace('a', 'b' * 10**6) }}",
        "{{ range(10**5) | map('string') | join('b' * 10**6) }}",
        "{{ 1 | round(-(10**9)) }}",
        "{% for a in range(10**5) %}{% for b in range(10**5) %}{% endfor %}{% endfor %}",
        "{% for a in range(10**4) %}{{ 'a' * 1000 }}{% endfor %}",
        "{% set text %}{% for a in range(10**4) %}{{ 'a' * 10**6 }}{% endfor %}{% endset %}",
        "{% set n = namespace(s='a') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% set n = namespace(x=3) %}{% for _ in range(99) %}{% set n.x = n.x * n.x %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
    ],
)
def test_what_is_unsafe_or_unbounded_is_refused(source):
    with pytest.raises(ConfigError, match="setting 'text': the expression was refused"):
        render(source)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ order.items }} {{ order.values }} {{ order.get }} {{ order.update }}", "['tea'] 1 2 3"),
        ("{% for item in order.items %}{{ item }}{% endfor %}", "tea"),
        ("{{ order.items() | length }} {{ order.get('get') }}", "5 2"),
        ("{{ order.keys | default('none') }} {{ order['copy'] | default('none') }}", "none none"),
        ("{{ order.note.title | default('none') }} {{ order.note.title() }}", "none By Friday"),
        ("{{ order.items.count is defined }}", "False"),
        ("{{ [order, {}] | map(attribute='items', default='none') | list }}", "[['tea'], 'none']"),
    ],
)
def test_a_name_is_a_field_unless_it_is_called(source, text):
    order = {"items": ["tea"], "values": 1, "get": 2, "update": 3, "note": "by friday"}
    assert render_setting(source, {"node_outputs": {"order": order}}, node="n", setting="text") == text
