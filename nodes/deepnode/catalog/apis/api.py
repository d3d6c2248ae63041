"""An API as the current user reaches it: its address, its headers and its key."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from deepnode import BuildContext, SignInNeededError, current_user
from deepnode.catalog.apis.escaping import UnsendableError, in_header, in_url
from deepnode.catalog.apis.paging import next_page
from deepnode.catalog.apis.settings import SLOT
from deepnode.catalog.web.page_text import text_of_reply
from deepnode.catalog.web.requests import NoReplyError, Route, WebError, guarded_request
from deepnode.kit import Source, UserTemplate, as_artifact, clip, read_in_thread, redact, setting_error

# A server may fail after it has done the work, and so may a proxy that has passed the request on.
_LEAVE_IT_OPEN = (500, 502, 504)


class Api:
    def __init__(
        self,
        context: BuildContext,
        base_url: str,
        headers: Mapping[str, str],
        credential: str,
        credential_header: str,
        allowed_hosts: tuple[str, ...] = (),
    ) -> None:
        self._base_url = UserTemplate(base_url)
        self._headers = {name: UserTemplate(value) for name, value in headers.items()}
        key = context.credential(credential) if credential else None
        before, slot, _ = self._base_url.with_stand_in(SLOT).partition("?")[0].partition(SLOT)
        self._for_anyone = Route(
            allowed_hosts, before.rpartition("/")[0] if slot else before, {}, key, credential_header
        )
        if slot:
            self._for_anyone = replace(self._for_anyone, shown_base=f"{before}…")
        if key and not (key.url and self._for_anyone.has_use_for_key):
            cause = f"it was stored for {key.url}" if key.url else "it has no URL"
            fix = "Add the key again, with the API's URL."
            raise setting_error("credential", f"{cause}. {fix}", code="key_for_other_url")

    @property
    def is_personal(self) -> bool:
        """Whether its address differs from user to user."""
        return not self._base_url.is_constant

    @property
    def personal_query(self) -> list[str]:
        """The names in its query whose values differ from user to user."""
        query = self._base_url.with_stand_in(SLOT).partition("?")[2]
        return [name for name, value in parse_qsl(query) if SLOT in value]

    def route(self) -> Route:
        """For the current user. Raises a SignInNeededError if they lack a value, or have one that cannot be sent."""
        user = current_user()
        try:
            headers = {name: value.text_for(user, in_header) for name, value in self._headers.items()}
            return replace(self._for_anyone, base_url=self._base_url.text_for(user, in_url), headers=headers)
        except UnsendableError:
            raise SignInNeededError(is_verified=user.is_verified) from None


async def send(
    tool: str, method: str, address: str, route: Route, body: bytes, content_type: str, *, hides_address: bool
) -> tuple[str, Any]:
    """A tool's result and its artifact. `hides_address` is for one that holds values which the model must not see."""
    route = replace(route, keeps_query=hides_address)
    page = await guarded_request(method, address, route, body, content_type, "The API" if hides_address else "")
    try:
        text = await read_in_thread(text_of_reply, page)
    except WebError as error:
        text = str(error)  # The request itself was made, so its status must reach the model.
        text = text.replace(page.url, "The reply") if hides_address else text
    if page.status >= 400:
        kind_of_error = NoReplyError if page.status in _LEAVE_IT_OPEN else WebError
        raise kind_of_error(f"HTTP {page.status} {page.reason}\n\n{clip(redact(text), 4000)}")
    is_source = method == "GET" and page.status < 300 and not hides_address
    sources = [Source(title=tool, url=address)] if is_source else []
    head = f"HTTP {page.status} {page.reason}\n{next_page(page, route, hides_address=hides_address)}".strip()
    return f"{head}\n\n{text}".strip(), as_artifact(sources)
