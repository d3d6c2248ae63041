"""How each kind of sender proves itself, names a delivery and wants to be answered."""

import base64
import binascii
import hashlib
import hmac
import re
from collections.abc import Iterable, Mapping

from starlette.responses import JSONResponse, Response

from deepnode.catalog.webhooks.bodies import Body

Headers = Mapping[str, str]

_LONGEST_ID = 200


def _header(headers: Headers, pattern: str) -> str:
    return next((value for name, value in headers.items() if re.fullmatch(pattern, name)), "")


def _is_among(expected: bytes, given: Iterable[str]) -> bool:
    return any(hmac.compare_digest(expected, each.strip().encode()) for each in given)


def _in_hex(key: bytes, signed: bytes) -> bytes:
    return hmac.digest(key, signed, "sha256").hex().encode()


def _in_base64(key: bytes, signed: bytes) -> bytes:
    return base64.b64encode(hmac.digest(key, signed, "sha256"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class Sender:
    """Any program that has the secret, and gives it as a bearer token or in GitLab's header."""

    signature_header = ""
    """A pattern for its name."""

    def __init__(self, secret: bytes, headers: Headers) -> None:
        self.secret = secret
        self.headers = headers
        self.signature = _header(headers, self.signature_header)

    def has_token(self) -> bool:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        bearer = token if scheme.lower() == "bearer" else ""
        return _is_among(self.secret, [bearer, self.headers.get("x-gitlab-token", "")])

    def has_signed(self, content: bytes) -> bool:
        return False

    def signed_at(self) -> str | None:
        """In seconds since 1970, for a sender whose signature covers the time."""
        return None

    def delivery_id(self, body: Body) -> str:
        """What stays the same when it sends a delivery again. Empty if nothing tells a repeat."""
        return self.headers.get("idempotency-key") or _header(self.headers, r"x-\w+-delivery|webhook-id")

    def answer_without_run(self, body: Body) -> Response | None:
        """For a request that reports no event, such as the check of a new URL."""
        return Response() if self.headers.get("x-github-event") == "ping" else None

    def without_secrets(self, body: Body) -> Body:
        return body

    def acknowledgement(self, run_id: str) -> Response:
        return JSONResponse({"run_id": run_id}, 202)

    def run_key(self, body: Body) -> str:
        given, signed_at = self.delivery_id(body), self.signed_at()
        if signed_at and not given:  # The signed time at least tells a copy of the same request.
            return _digest(f"{signed_at} {body.text}")
        return given if len(given) <= _LONGEST_ID and given.isprintable() else _digest(given)


class GitHub(Sender):
    signature_header = "x-hub-signature-256"

    def has_signed(self, content: bytes) -> bool:
        return _is_among(b"sha256=" + _in_hex(self.secret, content), [self.signature.lower()])


class Shopify(Sender):
    signature_header = "(x-)?shopify-hmac-sha256"

    def has_signed(self, content: bytes) -> bool:
        return _is_among(_in_base64(self.secret, content), [self.signature])

    def delivery_id(self, body: Body) -> str:
        # One action in a shop has one event id, for all the topics and things that it touches.
        if event_id := self._own("event-id"):
            return f"{event_id} {self._own('topic')} {self._own('resource-id') or body.text_at('id')}"
        return self._own("webhook-id")

    def acknowledgement(self, run_id: str) -> Response:
        return JSONResponse({"run_id": run_id})

    def _own(self, name: str) -> str:
        return _header(self.headers, f"(x-)?shopify-{name}")


class Stripe(Sender):
    signature_header = "stripe-signature"

    def has_signed(self, content: bytes) -> bool:
        return _is_among(_in_hex(self.secret, f"{self.signed_at()}.".encode() + content), self._values("v1"))

    def signed_at(self) -> str:
        return next(iter(self._values("t")), "")

    def delivery_id(self, body: Body) -> str:
        return body.text_at("id")

    def _values(self, name: str) -> list[str]:
        """While a secret is being replaced, there is a signature for each."""
        pairs = (each.strip().partition("=") for each in self.signature.split(","))
        return [value for key, _, value in pairs if key == name]


class Slack(Sender):
    signature_header = "x-slack-signature"

    def has_signed(self, content: bytes) -> bool:
        return _is_among(b"v0=" + _in_hex(self.secret, f"v0:{self.signed_at()}:".encode() + content), [self.signature])

    def signed_at(self) -> str:
        return self.headers.get("x-slack-request-timestamp", "")

    def delivery_id(self, body: Body) -> str:
        return body.text_at("event_id") or body.text_at("trigger_id")

    def answer_without_run(self, body: Body) -> Response | None:
        if body.at("type") == "url_verification":
            return JSONResponse({"challenge": body.text_at("challenge")})
        # An agent that posts to the channel would otherwise answer itself without end.
        app = body.text_at("api_app_id")
        is_own = app and app in (body.text_at("event", "app_id"), body.text_at("event", "bot_profile", "app_id"))
        return Response() if is_own else None

    def without_secrets(self, body: Body) -> Body:
        if body.at("token") is None:
            return body
        return Body.of_fields({name: value for name, value in body.fields.items() if name != "token"})

    def acknowledgement(self, run_id: str) -> Response:
        """Slack takes only 200 for a command, and shows whatever comes with it."""
        return Response()


class StandardWebhooks(Sender):
    signature_header = "(webhook|svix)-signature"

    def has_signed(self, content: bytes) -> bool:
        signed = f"{self._own('id')}.{self.signed_at()}.".encode() + content
        key = self._key()
        return bool(key) and _is_among(b"v1," + _in_base64(key, signed), self.signature.split())

    def signed_at(self) -> str:
        return self._own("timestamp")

    def delivery_id(self, body: Body) -> str:
        return self._own("id")

    def answer_to_challenge(self) -> Response | None:
        """It proves that this URL has the secret. Its key signs nothing else, so anyone may ask."""
        challenge = self.headers.get("webhook-challenge")
        if not (challenge and (key := self._key())):
            return None
        proof = _in_base64(hmac.digest(key, b"wev-v1", "sha256"), challenge.encode())
        return Response(status_code=204, headers={"webhook-challenge-response": f"v1,{proof.decode()}"})

    def _own(self, name: str) -> str:
        return _header(self.headers, f"(webhook|svix)-{name}")

    def _key(self) -> bytes:
        """Empty for a secret that is not in base64."""
        encoded = self.secret.removeprefix(b"whsec_").rstrip(b"=")
        try:
            return base64.b64decode(encoded + b"=" * (-len(encoded) % 4), validate=True)
        except binascii.Error:
            return b""


SIGNERS = (StandardWebhooks, Stripe, Slack, Shopify, GitHub)


def event_of(headers: Headers, body: Body) -> str:
    """What happened, in the sender's word for it."""
    named = _header(headers, r"x-\w+-event|(x-)?shopify-topic")
    return (named or body.text_at("event", "type") or body.text_at("type") or body.text_at("command"))[:_LONGEST_ID]
