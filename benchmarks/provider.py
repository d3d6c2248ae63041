"""An OpenAI-compatible model that costs next to nothing, run as `python -m benchmarks.provider PORT`.

The user's message chooses a plan of tool calls, and the model named `slow` takes a second over each reply.
The one named `crowded` takes half a second, and ten calls at once. After "Down 60" it answers 503 for so many seconds.
"""

import asyncio
import json
import sys
import time
from contextlib import suppress
from itertools import count, takewhile
from typing import Any

_PLANS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "Calculate": [("calculator", {"expression": "6*7"})],
    "Read": [("read_file", {"file_path": "/uploads/big.txt", "limit": 5})],
    "Open": [("read_file", {"file_path": "/uploads/heavy"})],
    "Loop": [("calculator", {"expression": f"{step}*7"}) for step in range(310)],
    "Page": [("read_file", {"file_path": "/uploads/big.csv", "offset": at, "limit": 100}) for at in (0, 100, 200)],
    "Fill": [("execute", {"command": "for n in 0 1 2 3 4 5 6 7 8 9; do truncate -s 90M $n.bin; done"})],
    "Dump": [("dump", {"megabytes": 20})],
    "Work": [
        ("write_todos", {"todos": [{"content": "Write the notes", "status": "in_progress"}]}),
        ("write_file", {"file_path": "/notes.md", "content": "Some notes.\n" * 20}),
        ("task", {"subagent_type": "reviewer", "description": "Review the notes."}),
    ],
}
_ANSWER = "The answer is 42, and the working is in the steps above."
_LONG_ANSWER_CHUNKS = 3000
_CROWDED_AT_ONCE = 10
_USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
_ids = count()


def _asked(message: dict[str, Any]) -> str:
    """Without the date, which the server puts ahead of it."""
    return str(message["content"]).splitlines()[-1]


def _reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    since = list(takewhile(lambda message: message["role"] != "user", reversed(messages)))
    verb, _, rest = _asked(messages[-len(since) - 1]).partition(" ")
    plan = (_PLANS | {"Search": [("search_knowledge", {"query": rest})]}).get(verb, [])[len(since) // 2 :]
    if not plan:
        return {"role": "assistant", "content": _ANSWER}
    function = {"name": plan[0][0], "arguments": json.dumps(plan[0][1])}
    call = {"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _response(request: dict[str, Any]) -> tuple[str, str]:
    message = _reply(request["messages"])
    ending = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    head = {"id": f"reply-{next(_ids)}", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        whole = {**head, "object": "chat.completion", "choices": [{**ending, "message": message}], "usage": _USAGE}
        return "application/json", json.dumps(whole)
    is_long = str(request["messages"][-1]["content"]).endswith("Stream this.")
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": message}]},
        *[{"choices": [{"index": 0, "delta": {"content": " word"}}]}] * (_LONG_ANSWER_CHUNKS * is_long),
        {"choices": [{**ending, "delta": {}}]},
        {"choices": [], "usage": _USAGE},
    ]
    frames = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return "text/event-stream", "".join(f"data: {frame}\n\n" for frame in [*frames, "[DONE]"])


class _Crowded:
    def __init__(self) -> None:
        self._in_flight = 0
        self._down_until = 0.0

    async def refusal(self, request: dict[str, Any]) -> str:
        """The status line, if it refuses. Otherwise it returns once the reply is ready."""
        verb, _, seconds = _asked(request["messages"][-1]).partition(" ")
        if verb == "Down":
            self._down_until = time.monotonic() + float(seconds)
            return ""
        if time.monotonic() < self._down_until:
            return "503 Service Unavailable"
        if self._in_flight >= _CROWDED_AT_ONCE:
            return "429 Too Many Requests"
        self._in_flight += 1
        await asyncio.sleep(0.5)
        self._in_flight -= 1
        return ""


_crowded = _Crowded()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            if headers.startswith(b"get"):  # It is asked for its window, and does not say.
                writer.write(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
                continue
            request = json.loads(await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0])))
            if request["model"] == "slow":
                await asyncio.sleep(1)
            if request["model"] == "crowded" and (refusal := await _crowded.refusal(request)):
                writer.write(f"HTTP/1.1 {refusal}\r\ncontent-length: 0\r\n\r\n".encode())
                continue
            kind, body = _response(request)
            writer.write(
                f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
            )
    writer.close()


async def _serve(port: int) -> None:
    await (await asyncio.start_server(_answer, "127.0.0.1", port, backlog=1024)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
