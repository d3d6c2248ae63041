"""The shop's site: a sign-in, a page with the customer's orders and the chat, and the token that joins the two."""

import secrets
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import jwt
from fastapi import Cookie, FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse
from jinja2 import Template

from examples.shop.orders import CUSTOMERS, Order, orders_api, sample_orders

FOLDER = Path(__file__).parent

Session = Annotated[str, Cookie()]


@dataclass
class Shop:
    url: str
    deepnode_url: str
    api_key: str = field(default_factory=partial(secrets.token_hex, 32))
    identity_secret: str = field(default_factory=partial(secrets.token_hex, 32))
    orders: list[Order] = field(default_factory=sample_orders)


def storefront(shop: Shop) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(orders_api(shop.orders, shop.api_key))
    page = Template((FOLDER / "page.html").read_text(encoding="utf-8"), autoescape=True)
    sessions: dict[str, str] = {}

    @app.get("/")
    async def show_page(session: Session = "") -> Response:
        customer_id = sessions.get(session)
        orders = [order for order in shop.orders if order.customer_id == customer_id]
        return HTMLResponse(
            page.render(customers=CUSTOMERS, customer_id=customer_id, orders=orders, deepnode_url=shop.deepnode_url)
        )

    @app.get("/chat-token")
    async def sign_chat_token(session: Session = "") -> Response:
        if not (customer_id := sessions.get(session)):
            raise HTTPException(401, "Nobody is signed in.")
        claims = {"sub": customer_id, "name": CUSTOMERS[customer_id], "exp": int(time.time()) + 3600}
        token = jwt.encode(claims, shop.identity_secret, algorithm="HS256")
        return PlainTextResponse(token, headers={"cache-control": "no-store"})

    @app.post("/sign-in/{customer_id}")
    async def sign_in(customer_id: str) -> Response:
        """A real shop would ask for a password here."""
        if customer_id not in CUSTOMERS:
            raise HTTPException(404, "There is no such customer.")
        sessions[session := secrets.token_hex(16)] = customer_id
        response = RedirectResponse("/", 303)
        response.set_cookie("session", session, httponly=True)
        return response

    @app.post("/sign-out")
    async def sign_out(session: Session = "") -> Response:
        sessions.pop(session, None)
        return RedirectResponse("/", 303)

    @app.get("/openapi.yaml")
    async def describe_api() -> Response:
        return FileResponse(FOLDER / "openapi.yaml", media_type="application/yaml")

    return app
