"""Links to a run's files for people who have no key, as in a chat program. They expire, and end with the key."""

import hmac
import time
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response

from deepnode.conversations.views import SharedFile, View
from deepnode.documents.images import image_type
from deepnode.http_common.access import Caller, is_signed_user
from deepnode.http_common.guests_language import choose_language
from deepnode.http_common.services import Served
from deepnode.http_common.transfers import as_download
from deepnode.languages.notices import Notice
from deepnode.spec.errors import NotFoundError
from deepnode.storage.access_keys import AccessKey

router = APIRouter(include_in_schema=False)

LINK_DAYS = 90
_OWNER = "owner"
_MOST = 50
_WRONG = "This link is wrong, its key has been revoked, or its file has been deleted."


def _signature(secret: str, run_id: str, node: str, path: str) -> str:
    return hmac.new(secret.encode(), ascii((run_id, node, path)).encode(), "sha256").hexdigest()[:32]


def _secret(request: Request, key: AccessKey | None, *, is_signed_in: bool) -> str:
    """A key's holder can work out its digest, and so sign links. That must not reach a signed-in user's files."""
    token: str = request.app.state.token
    return key.digest + (token if is_signed_in else "") if key else token


def with_signed_links(request: Request, caller: Caller, view: View) -> str:
    """All of a view as Markdown. The files that the answer does not link to are listed after it."""
    signer = caller.key.id if caller.key else _OWNER
    secret = _secret(request, caller.key, is_signed_in=caller.identity is not None)

    def url_of(file: SharedFile) -> str:
        signature = _signature(secret, view.run_id, file.node, file.path)
        query = urlencode({"node": file.node, "path": file.path, "signature": signature}, quote_via=quote)
        return f"{request.base_url}v1/files/{signer}/{view.run_id}?{query}"

    others = [file for file in view.files if not file.is_linked]
    lines = [f"- [{_label(file.path)}]({url_of(file)})" for file in others[:_MOST]]
    if others[_MOST:]:
        lines.append(f"- and {len(others) - _MOST} more, in the run {view.run_id}")
    answer = view.cited_answer(lambda link, file: link.pointing_at(url_of(file)))
    listing = "\n".join([Notice("files_heading").say(caller.language), *lines]) if lines else ""
    return "\n\n".join(filter(None, [answer, view.remark, listing]))


def _label(path: str) -> str:
    return "".join(each if each.isalnum() or each in " ./-" else "_" for each in path.lstrip("/"))


@router.get("/v1/files/{signer}/{run}")
async def download_linked(
    signer: str, run: str, node: str, path: str, signature: str, request: Request, services: Served
) -> Response:
    key = await services.call(services.keys.by_id, signer)
    try:
        record = await services.runs.record(run)
    except NotFoundError:
        raise NotFoundError(_WRONG) from None
    secret = _secret(request, key, is_signed_in=key is not None and is_signed_user(key, record.user_id))
    # A link gets only what its key would.
    is_signers = record.user_id.startswith(key.user_prefix) if key else signer == _OWNER
    if not (is_signers and hmac.compare_digest(ascii(signature), ascii(_signature(secret, run, node, path)))):
        raise NotFoundError(_WRONG)
    if record.updated_at < time.time() - LINK_DAYS * 24 * 3600:
        if key and key.role == "guest":
            choose_language(request.scope)
        raise NotFoundError(Notice("link_has_expired", days=LINK_DAYS))
    content = await services.conversations.file(run, node, path, key.audience if key else "member")
    download = as_download(path, content)
    if kind := image_type(await services.call(content.start)):
        # So that a chat program on another site can show it. These formats cannot hold a script.
        download.headers.update({"content-type": kind, "cross-origin-resource-policy": "cross-origin"})
    return download
