"""Uses deepnode's MCP client as an owner and a model would: signs in when an error says so, and calls each tool."""

import asyncio
from urllib.parse import parse_qsl, urlsplit

import httpx

from deepnode import ConfigError, Endpoint, InputError
from deepnode.catalog.mcp_client import connect
from deepnode.catalog.mcp_transports import Address
from deepnode.credentials import mcp_sign_in

REDIRECT = "http://localhost:8000/"
SAMPLES = {"number": 2, "integer": 2, "boolean": True, "object": {}, "array": []}
MOST_SIGN_INS = 3


async def signed_in(url, context, scopes):
    app = context.get("client_id", ""), context.get("client_secret", "")
    pending = await mcp_sign_in.begin(url, REDIRECT, *app, scopes)
    consent = await asyncio.to_thread(httpx.get, pending.url, timeout=60)
    returned = dict(parse_qsl(urlsplit(consent.headers["location"]).query))
    sign_in = await mcp_sign_in.finish(url, pending.model_dump_json(), returned)
    return Endpoint(url, sign_in.access_token)


def planned_calls(tools, context):
    if "json_schema_echo" in tools:
        return [("json_schema_echo", {"schema": tools["json_schema_2020_12_tool"].args_schema})]
    if "toolCalls" in context:
        return [(each["name"], each["arguments"]) for each in context["toolCalls"]]
    shapes = {name: tool.args_schema.get("properties", {}) for name, tool in tools.items()}
    return [
        (name, {argument: SAMPLES.get(shape.get("type"), "a") for argument, shape in arguments.items()})
        for name, arguments in shapes.items()
    ]


async def errors_of_a_run(url, context, credential):
    errors = []
    try:
        async with connect(Address(url, credential, {}), [], [], {}, "mcp") as offered:
            tools = {tool.name: tool for tool in offered}
            for name, arguments in planned_calls(tools, context):
                try:
                    await tools[name].ainvoke(arguments)
                except Exception as error:
                    errors.append(str(error))
    except ConfigError as error:
        errors.append(str(error))
    return "\n".join(errors)


async def use_server(url, context):
    """`context` is what the conformance suite says about its scenario. Returns the errors that are left."""
    errors, scopes = await errors_of_a_run(url, context, None), []
    for _ in range(MOST_SIGN_INS):
        if "sign-in" not in errors:
            break
        scopes += errors.partition("more scopes: ")[2].partition(". ")[0].split()
        try:
            credential = await signed_in(url, context, scopes)
        except InputError as error:
            return str(error)
        errors = await errors_of_a_run(url, context, credential)
    return errors
