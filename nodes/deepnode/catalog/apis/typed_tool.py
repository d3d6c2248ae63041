"""The tool for one operation. It shows the model only the arguments that the settings leave open."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deepnode import SignInNeededError, current_user
from deepnode.catalog.any_arguments import AnyArgumentsTool
from deepnode.catalog.apis.api import Api, send
from deepnode.catalog.apis.operation import ArgumentError, Operation, Request, request_for
from deepnode.catalog.fixed_arguments import fixed_name, fixed_value, personal_names, refuse_personal
from deepnode.catalog.web.addresses import SAFE_METHODS
from deepnode.kit import clip, read_in_thread, schema_faults, suggest


class _Calls:
    def __init__(self, api: Api, operation: Operation, fixed_arguments: Mapping[str, str]) -> None:
        self._api = api
        self._operation = operation
        self._fixed_arguments = fixed_arguments
        self.fixed = operation.fixed_by(fixed_arguments)
        open_arguments = [each for each in operation.arguments if each.name not in self.fixed]
        self.schema: dict[str, Any] = {
            "type": "object",
            "properties": {each.name: dict(each.schema) for each in open_arguments},
            "required": [each.name for each in open_arguments if each.is_required],
        }

    def fixed_values(self) -> dict[str, Any]:
        self._api.route()
        fixed = [each for each in self._operation.arguments if each.name in self.fixed]
        values = {each.name: fixed_value(self.fixed[each.name], each.schema) for each in fixed}
        try:
            request_for(replace(self._operation, path=""), values)
        except ArgumentError:
            raise SignInNeededError(is_verified=current_user().is_verified) from None
        return values

    def request(self, arguments: Mapping[str, Any]) -> Request:
        """Blocking. Raises a ValueError that tells the model what to correct."""
        offered = self.schema["properties"]
        for name in (name for name in arguments if name not in offered):
            raise ValueError(f"It has no argument '{clip(name, 60)}'. {suggest(name, offered)}".strip())
        try:
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
        except ValueError:
            raise ValueError("An argument is not a finite number, or has a broken character.") from None
        if faults := schema_faults(self.schema, dict(arguments)):
            raise ValueError(" ".join(f"{fault}." for fault in faults))
        for whole in (each.name for each in self._operation.arguments if each.location == "whole_body"):
            keys = arguments[whole] if isinstance(arguments.get(whole), dict) else ()
            for key in (key for key in keys if fixed_name(self._fixed_arguments, key)):
                raise ArgumentError(whole, f"it cannot have the key '{key}'")
        personal = [*personal_names(self._fixed_arguments), *self._api.personal_query]
        for given in (each for each in self._operation.arguments if each.name in arguments):
            value = arguments[given.name]
            refuse_personal(value if given.location == "whole_body" else {given.sent_as: value}, personal)
        return request_for(self._operation, {**arguments, **self.fixed_values()})

    async def call(self, arguments: dict[str, Any]) -> tuple[str, Any]:
        operation, route = self._operation, self._api.route()
        request = await read_in_thread(self.request, arguments)
        address = request.address(route.base_url)
        route = replace(route, headers={**request.headers, **route.headers})
        is_hidden = bool(self.fixed) or self._api.is_personal
        return await send(
            operation.name, operation.method, address, route, request.body, operation.body_type, hides_address=is_hidden
        )


def typed_tool(api: Api, operation: Operation, fixed_arguments: Mapping[str, str], *, is_read_only: bool) -> Any:
    calls = _Calls(api, operation, fixed_arguments)
    return AnyArgumentsTool(
        coroutine=calls.call,
        name=operation.name,
        description=operation.description,
        args_schema=calls.schema,
        response_format="content_and_artifact",
        metadata={
            "read_only": is_read_only or operation.method in SAFE_METHODS,
            "check_arguments": calls.request,
            "fixed_names": list(calls.fixed),
            "fixed_values": calls.fixed_values,
        },
    )
