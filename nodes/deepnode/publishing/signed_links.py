"""Links to a run's files for people who have no key, as in a chat program. They last as long as the key does."""

import hmac
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response

from deepnode.gateway.access import Caller
from deepnode.gateway.run_files import file_of_run
from deepnode.gateway.services import Served
from deepnode.gateway.transfers import as_download
from deepnode.runs.history.objects import Run
from deepnode.spec.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_OWNER = "owner"
_MOST = 50


def _signature(secret: str, run_id: str, node: str, path: str) -> str:
    return hmac.new(secret.encode(), ascii((run_id, node, path)).encode(), "sha256").hexdigest()[:32]


def links_to_files(request: Request, caller: Caller, run: Run) -> str:
    """As Markdown, to follow the answer."""
    signer, secret = (caller.key.id, caller.key.digest) if caller.key else (_OWNER, request.app.state.token)
    files = [(node_id, file.path) for node_id, node in run.nodes.items() for file in node.files]
    lines = []
    for node, path in files[:_MOST]:
        query = urlencode(
            {"node": node, "path": path, "signature": _signature(secret, run.run_id, node, path)}, quote_via=quote
        )
        name = "".join(each if each.isalnum() or each in " ./-" else "_" for each in path.lstrip("/"))
        lines.append(f"- [{name}]({request.base_url}v1/files/{signer}/{run.run_id}?{query})")
    lines += [f"- and {len(files) - _MOST} more, in the run {run.run_id}"] if files[_MOST:] else []
    return "\n".join(["\n\nFiles:", *lines]) if lines else ""


@router.get("/v1/files/{signer}/{run}")
async def download_linked(
    signer: str, run: str, node: str, path: str, signature: str, request: Request, services: Served
) -> Response:
    key = await services.call(services.keys.by_id, signer)
    secret = request.app.state.token if signer == _OWNER else key and key.digest
    if not (secret and hmac.compare_digest(ascii(signature), ascii(_signature(secret, run, node, path)))):
        raise NotFoundError("This link is wrong, or its key has been revoked.")
    return as_download(*await file_of_run(run, path, services, node))
