"""A shop's API for orders, as an OpenAPI file and as workflows that call it."""

import json

from tests.support.nodes import model_config, workflow

CUSTOMER = {"customer_id": "{{ user.claims.sub }}"}
ANN = {"sub": "ann-7"}
TEXT = {"type": "string"}


def parameter(name, place="path", schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


def body(schema, kind="application/json", **more):
    return {"requestBody": {"required": True, "content": {kind: {"schema": schema, **more}}}}


def named(name):
    return {"$ref": f"#/components/schemas/{name}"}


def openapi(paths, **schemas):
    return {"openapi": "3.0.3", "info": {"title": "Shop"}, "paths": paths, "components": {"schemas": schemas}}


SHOP = openapi(
    {
        "/customers/{customer_id}/orders/{order_id}": {
            "parameters": [parameter("customer_id"), parameter("order_id")],
            "get": {"operationId": "look_up_order", "summary": "Returns one order"},
        },
        "/refunds": {"post": {"operationId": "refund", "summary": "Refunds an order", **body(named("Refund"))}},
        "/products": {"get": {"operationId": "list_products", "parameters": [parameter("search", "query")]}},
        "/categories": {"post": {"operationId": "add_category", **body(named("Category"))}},
    },
    Refund={
        "required": ["customer_id", "order_id", "amount"],
        "properties": {"customer_id": TEXT, "order_id": TEXT, "amount": {"type": "number", "minimum": 0}},
    },
    Category={"properties": {"parent": named("Category")}},
)


def with_node(provider, kind, config, **agent):
    document = workflow(model_config(provider), agent, [kind])
    document["nodes"][-1]["config"] = config
    return document


def from_file(site, file=SHOP, operations=("look_up_order", "refund"), **more):
    return {"spec": json.dumps(file), "operations": list(operations), "base_url": site.url, **more}


def refund_tool(site, **more):
    parameters = [{"name": "amount", "type": "number", "description": "In euros."}]
    own = {"name": "refund", "base_url": site.url, "methods": ["POST"], "path": "/orders/{order_id}/refunds"}
    return own | {"parameters": parameters, "fixed_arguments": CUSTOMER, **more}
