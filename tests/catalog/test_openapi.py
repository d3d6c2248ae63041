import json
import os
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import pytest
import yaml

from deepnode import ConfigError
from deepnode.catalog.openapi.document import document_in
from deepnode.catalog.openapi.schemas import CannotOfferError
from deepnode.workflow.validation import validate
from tests.support.nodes import MODELS, model_config
from tests.support.orders import ANN, CUSTOMER, SHOP, TEXT, body, from_file, named, openapi, parameter, with_node
from tests.support.replies import call, calls
from tests.support.site import KEY, Answer, redirect, store_key

FORM = "application/x-www-form-urlencoded"
TEXTS = {"type": "array", "items": TEXT}
PUBLIC_FILES = sorted(Path(folder).iterdir()) if (folder := os.environ.get("DEEPNODE_TEST_OPENAPI")) else []


@pytest.fixture
def call_with(send, provider, site):
    """Offers one operation, makes the calls, and returns what the model was told."""

    async def run(path, method, operation, *arguments, schemas=None, **config):
        file = openapi({path: {method: {"operationId": "it", **operation}}}, **schemas or {})
        provider.script(calls(*(call("it", **each) for each in arguments)))
        await send(with_node(provider, "openapi", from_file(site, file, ["it"], **config)), claims=ANN)
        return provider.requests[1].results

    return run


async def test_each_chosen_operation_is_a_typed_tool(send, provider, site, storage):
    site.pages["/customers/ann-7/orders/7"] = Answer("a lamp")
    config = from_file(site, fixed_arguments=CUSTOMER, credential=store_key(storage, "http", site.url))
    provider.script(call("look_up_order", order_id=7), call("refund", order_id="7", amount=-1), "No.", "No.")
    run = await send(with_node(provider, "openapi", config), claims=ANN, is_guest=True)
    offered = [tool.get("function", tool) for tool in provider.last.body["tools"]]
    assert [(each["name"], each["description"], each["parameters"]["required"]) for each in offered] == [
        ("look_up_order", "Returns one order.", ["order_id"]),
        ("refund", "Refunds an order.", ["order_id", "amount"]),
    ]
    assert provider.last.results[0] == "HTTP 200 OK\n\na lamp"
    assert "amount: -1 is less than the minimum of 0" in provider.last.results[1]
    assert (run.status, [visit.headers["authorization"] for visit in site.visits]) == ("completed", [f"Bearer {KEY}"])

    provider.script(call("refund", order_id="7", amount=1))
    assert (await send(with_node(provider, "openapi", config), claims=ANN, is_guest=True)).status == "waiting"


async def test_parameters_are_sent_in_their_style(call_with, site):
    parameters = [
        parameter("tag", "query", TEXTS),
        parameter("ids[]", "query", TEXTS, explode=False),
        parameter("range", "query", {"type": "object"}, style="deepObject"),
        parameter("config", "query", {"type": "boolean"}),
        parameter("X-Trace", "header"),
    ]
    right = {"tag": ["a", "b&c"], "ids": ["1", "2"], "range": {"gt": 1}, "config": True, "X-Trace": "t"}
    wrong = [{"ids": ["1,2"]}, {"range": {"]owner[": 1}}, {"X-Trace": "t\r\nX-Admin: 1"}]
    told = await call_with("/a", "get", {"parameters": parameters}, right, *wrong)
    (visit,) = site.visits
    assert unquote(visit.path) == "/a?tag=a&tag=b&c&ids[]=1,2&range[gt]=1&config=true"
    assert ("tag", "b&c") in parse_qsl(visit.path.partition("?")[2])
    assert visit.headers["x-trace"] == "t"
    assert all("was not run" in each for each in told[1:])


async def test_the_model_fills_no_header_that_the_node_sets_or_that_holds_a_key(call_with, provider, site):
    names = ["Authorization", "X-Api-Key", "Host", "X-HTTP-Method-Override", "x-customer"]
    operation = {"parameters": [parameter(name, "header", required=True) for name in names]}
    await call_with("/a", "get", operation, {}, headers={"X-Customer": "{{ user.claims.sub }}"})
    (tool,) = provider.last.body["tools"]
    assert tool.get("function", tool)["parameters"]["properties"] == {}
    assert [visit.headers["x-customer"] for visit in site.visits] == ["ann-7"]


async def test_a_name_in_two_places_is_two_arguments_and_is_fixed_in_both(call_with, site):
    operation = {
        "parameters": [parameter("id"), parameter("customer_id", "query")],
        **body({"properties": {"id": TEXT, "Customer_Id": TEXT, "customer_id": TEXT}}),
    }
    await call_with("/a/{id}", "put", operation, {"id": "1", "body_id": "2"}, fixed_arguments=CUSTOMER)
    assert [(visit.path, json.loads(visit.body)) for visit in site.visits] == [
        ("/a/1?customer_id=ann-7", {"id": "2", "Customer_Id": "ann-7", "customer_id": "ann-7"})
    ]


async def test_a_body_without_named_fields_cannot_repeat_a_fixed_argument(call_with, site):
    operation = {"parameters": [parameter("customer_id", "query")], **body({"type": "object"})}
    bodies = [{"body": {"CUSTOMER_ID": "bob"}}, {"body": {"note": "hi"}}]
    await call_with("/a", "post", operation, *bodies, fixed_arguments=CUSTOMER)
    assert [json.loads(visit.body) for visit in site.visits] == [{"note": "hi"}]


async def test_a_form_keeps_nested_values_under_their_name(call_with, site):
    fields = {"properties": {"to": TEXTS, "expand": TEXTS, "address": {"type": "object"}}}
    operation = body(fields, FORM, encoding={"expand": {"style": "deepObject"}})
    await call_with("/a", "post", operation, {"to": ["a", "b"], "expand": ["c"], "address": {"city": "Ulm"}})
    assert unquote(site.visits[0].body) == "to=a&to=b&expand[0]=c&address[city]=Ulm"


AWKWARD = {
    "allOf": [named("Base"), {"required": ["note", "id"], "properties": {"note": {**TEXT, "nullable": True}}}],
    "oneOf": [{"properties": {"kind": {"const": "a"}}}, {"properties": {"kind": {"const": "b"}, "$size": {}}}],
}
BASE = {
    "properties": {
        "id": {**TEXT, "readOnly": True},
        "count": {"type": ["integer", "null"], "minimum": 0, "exclusiveMinimum": True, "format": "int64"},
        "level": {"type": "integer", "enum": [1, 2]},
        "word": {**TEXT, "pattern": r"\p{L}+"},
        "anything": {"type": "array"},
    }
}


async def test_schemas_are_joined_and_checked_as_the_file_means_them(call_with, site):
    right = {"note": None, "count": 1, "kind": "b", "size": 3, "word": "é"}
    wrong = [{"note": "", "count": 0}, {"note": "", "id": "7"}, {"note": "", "kind": "c"}]
    await call_with("/a", "post", body(AWKWARD), right, *wrong, schemas={"Base": BASE})
    sent = {"note": None, "count": 1, "kind": "b", "$size": 3, "word": "é"}
    assert [json.loads(visit.body) for visit in site.visits] == [sent]


async def offer(send, provider, site, kind, file, operations):
    document = with_node(provider, "openapi", from_file(site, operations=operations) | {"spec": file})
    document["nodes"][1]["config"] = model_config(provider, kind)
    run = await send(document)
    assert (run.ending, provider.take_refusals()) == ("answered", []), run.error
    assert len(provider.last.tools) == len(operations)


@pytest.mark.parametrize("kind", MODELS)
async def test_every_provider_takes_the_tools(send, provider, site, kind):
    file = openapi({"/a": {"post": {"operationId": "1st/" + "x" * 70, **body(AWKWARD)}, "get": {}}}, Base=BASE)
    await offer(send, provider, site, kind, json.dumps(file), ["1st/" + "x" * 70, "get_a"])


DOUBLING = {f"S{level}": {"properties": dict.fromkeys("abc", named(f"S{level + 1}"))} for level in range(10)}


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (body(named("Category")), "#/components/schemas/Category contains itself, which is a cycle"),
        (body(named("Nothing")), "which is not in the file"),
        (body({"$ref": "SITE/other.json#/a"}), "outside the file, which is never fetched"),
        ({"parameters": [{"$ref": "other.json"}]}, "outside the file, which is never fetched"),
        ({"requestBody": {"$ref": "#/paths/~1odd/post/requestBody"}}, "which is a cycle"),
        (body(named("S0")), "over 3,000 parts"),
        (body({}, "multipart/form-data"), "only JSON or a form can be sent"),
        ({"parameters": [parameter("session", "cookie", required=True)]}, "cookie parameter 'session'"),
        ({"parameters": [7]}, "a parameter is not an object"),
    ],
)
async def test_an_operation_that_cannot_be_offered_is_named_and_the_rest_work(send, provider, site, operation, cause):
    paths = {**SHOP["paths"], "/odd": {"post": {"operationId": "odd", **operation}}, "/far": {"$ref": "SITE/far.json"}}
    file = json.dumps(openapi(paths, **SHOP["components"]["schemas"], **DOUBLING, S10=TEXT)).replace("SITE", site.url)
    document = with_node(provider, "openapi", from_file(site, json.loads(file), ["odd", "list_products"]))
    (warning,) = validate(document).warnings
    assert warning.message.startswith("'odd' is left out: ")
    assert cause in warning.message
    provider.script(call("list_products"))
    await send(document)
    assert [visit.path for visit in site.visits] == ["/products"]


@pytest.mark.parametrize(
    ("config", "setting", "cause"),
    [
        ({"spec": '{"swagger": "2.0"}'}, "spec", "Swagger 2"),
        ({"spec": "<html>Sign in</html>"}, "spec", "not an OpenAPI 3 file"),
        ({"spec": "openapi: 3.1.0\npaths: [1"}, "spec", "not valid YAML"),
        ({"spec": "a" * (10 * 2**20 + 1)}, "spec", "limit of 10 MB"),
        ({"spec": "", "operations": []}, "spec", "no file yet"),
        ({"operations": []}, "operations", "Choose some"),
        ({"operations": ["refnd"]}, "operations", "Did you mean 'refund'"),
        ({"fixed_arguments": {"customer": "{{ user }}"}}, "fixed_arguments", "Did you mean 'customer_id'"),
        ({"base_url": ""}, "base_url", "say where the requests go"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_at_its_field(provider, site, config, setting, cause):
    with pytest.raises(ConfigError) as raised:
        validate(with_node(provider, "openapi", from_file(site) | config))
    assert [(each.setting, cause in each.message) for each in raised.value.problems] == [(setting, True)]


async def test_a_file_at_a_url_gives_the_base_url_only_on_its_own_server(send, provider, site, other_site):
    def served(path, server):
        site.pages[path] = Answer(yaml.safe_dump(SHOP | {"servers": [{"url": server}]}))
        return with_node(provider, "openapi", {"spec": site.url + path, "operations": ["list_products"]})

    provider.script(call("list_products", search="lamp"))
    await send(served("/near.yaml", "/v2"))
    assert [visit.path for visit in site.visits] == ["/near.yaml", "/v2/products?search=lamp"]
    with pytest.raises(ConfigError, match=f"The file names {other_site.url}"):
        await send(served("/far.yaml", other_site.url))


@pytest.mark.parametrize("cause", ["HTTP 404", "limit of 10 MB", "redirects to another host"])
async def test_a_file_that_cannot_be_fetched_says_why(send, provider, site, other_site, cause):
    large = Answer(headers={"content-length": str(11 * 2**20)})
    site.pages = {"/limit": large, "/redirects": redirect(other_site.url)}
    with pytest.raises(ConfigError, match=cause):
        await send(with_node(provider, "openapi", {"spec": f"{site.url}/{cause.split()[0]}", "operations": ["a"]}))
    assert other_site.visits == []


def test_the_server_lists_a_files_operations_and_cuts_it_down(server):
    listing = server.api.post("/openapi-files/operations", json={"spec": json.dumps(SHOP)}).json()
    assert [(each["name"], each["arguments"], "cycle" in each["problem"]) for each in listing["operations"]] == [
        ("look_up_order", ["customer_id", "order_id"], False),
        ("refund", ["customer_id", "order_id", "amount"], False),
        ("list_products", ["search"], False),
        ("add_category", [], True),
    ]
    choice = {"spec": json.dumps(SHOP), "operations": ["refund", "add_category"]}
    excerpt = document_in(server.api.post("/openapi-files/excerpts", json=choice).json()["spec"])
    assert [excerpt.operation(name) for name in excerpt.entries] == [document_in(json.dumps(SHOP)).operation("refund")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("file", PUBLIC_FILES, ids=lambda file: file.name)
async def test_every_provider_takes_the_tools_of_public_files(send, provider, site, file, kind):
    """It runs for the files in the folder that DEEPNODE_TEST_OPENAPI names."""
    document, offered = document_in(file.read_bytes()), {}
    for name in document.entries:
        try:
            offered[name] = document.operation(name)
        except CannotOfferError as cause:
            print(f"{name}: {cause}")
    assert len(offered) > 0.8 * len(document.entries)
    names = list(offered)
    for chosen in (names[start : start + 50] for start in range(0, len(names), 50)):
        excerpt = document.excerpt(chosen)
        assert [document_in(excerpt).operation(name) for name in chosen] == [offered[name] for name in chosen]
        await offer(send, provider, site, kind, excerpt, chosen)


def document_with(schema, path="/a", **more):
    return document_in(json.dumps(openapi({path: {"post": {"operationId": "it", **body(schema)}}}) | more))


def test_lists_of_types_do_not_multiply_a_schema():
    schema = TEXT
    for _ in range(7):
        schema = {"type": ["string", "number", "boolean", "array", "object"], "items": schema}
    (argument,) = document_with({"properties": {"a": schema}}).operation("it").arguments
    assert len(json.dumps(argument.schema)) < 2000


def test_a_small_file_cannot_stand_for_a_huge_operation_or_address():
    repeated = {"properties": {f"p{number}": {"$ref": "#/E"} for number in range(100)}}
    with pytest.raises(CannotOfferError, match="over 30,000 values"):
        document_with(repeated, E={"enum": list(range(1000))}).operation("it")
    with pytest.raises(CannotOfferError, match="at most 2,000 characters"):
        document_with({}, "/{a}" * 1000).operation("it")
    server = {"url": "https://a.test/" + "{a}" * 3000, "variables": {"a": {"default": "x" * 10_000}}}
    assert len(document_with({}, servers=[server]).server()) < 2_000_000
