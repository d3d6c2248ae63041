"""Decides who sent a request. Nothing is stored before that is known."""

import re
import time

from starlette.requests import Request
from starlette.responses import Response

from deepnode import TooLargeError, UnauthorizedError
from deepnode.catalog.webhooks.bodies import FORM
from deepnode.catalog.webhooks.senders import SIGNERS, Sender, StandardWebhooks
from deepnode.kit import WEBHOOK_BYTES

_WINDOW_MINUTES = 5
# What Stripe and Slack sign. As the body of a sender that signs no time, it would never grow old.
_SIGNED_WITH_TIME = re.compile(rb"v0:\d+:|\d{10}\.")
_SLACKS_CERTIFICATE_CHECK = re.compile(rb"ssl_check=1&token=\w*|token=\w*&ssl_check=1")
_REFUSED = (
    "The secret is missing or wrong. Send it as a bearer token or in X-Gitlab-Token, or sign the body as GitHub, "
    "Stripe, Shopify, Slack or Standard Webhooks do."
)
_TOO_OLD = (
    f"The signature's time is more than {_WINDOW_MINUTES} minutes from this server's. Sign it again, or set the clocks."
)


async def answer_to_anyone(request: Request, secret: bytes) -> Response | None:
    """For the checks of a URL that come without a signature."""
    if request.headers.get("content-type") == FORM and _SLACKS_CERTIFICATE_CHECK.fullmatch(await request.body()):
        return Response()
    return StandardWebhooks(secret, request.headers).answer_to_challenge()


async def admitted(request: Request, secret: bytes) -> tuple[Sender, bytes]:
    """The sender and the body. Raises an UnauthorizedError for a stranger."""
    if (plain := Sender(secret, request.headers)).has_token():
        return plain, await request.body()
    claimed = [sender for kind in SIGNERS if (sender := kind(secret, request.headers)).signature]
    content = await _unproven_body(request) if claimed else b""
    signer = next((each for each in claimed if each.has_signed(content)), None)
    if signer is None or (signer.signed_at() is None and _SIGNED_WITH_TIME.match(content)):
        raise UnauthorizedError(_REFUSED)
    if (signed_at := signer.signed_at()) is not None and not _is_recent(signed_at):
        raise UnauthorizedError(_TOO_OLD)
    return signer, content


async def _unproven_body(request: Request) -> bytes:
    """A form with files may be larger, but a stranger's is never held in memory."""
    content = bytearray()
    async for piece in request.stream():
        content += piece
        if len(content) > WEBHOOK_BYTES:
            raise TooLargeError(
                f"A signed body has at most {WEBHOOK_BYTES // 2**20} MB. Send a larger form with a bearer token."
            )
    return bytes(content)


def _is_recent(seconds: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,12}", seconds)) and abs(time.time() - int(seconds)) <= _WINDOW_MINUTES * 60
