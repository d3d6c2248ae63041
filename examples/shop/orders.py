"""The shop's orders, and the API that openapi.yaml describes. Only the agent has its key."""

import secrets
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException
from pydantic import BaseModel, Field

CUSTOMERS = {"1": "Customer One", "2": "Customer Two"}


@dataclass
class Order:
    id: int
    customer_id: str
    item: str
    price: float
    delivered_on: date
    refunded: float = 0


class Refund(BaseModel):
    amount: float = Field(gt=0)
    reason: str


def sample_orders() -> list[Order]:
    today = date.today()
    return [
        Order(1001, "1", "Mug", 12, today - timedelta(days=3)),
        Order(1002, "1", "Espresso machine", 240, today - timedelta(days=5)),
        Order(1003, "2", "Teapot", 18, today - timedelta(days=2)),
    ]


def orders_api(orders: list[Order], key: str) -> APIRouter:
    async def require_key(authorization: Annotated[str, Header()] = "") -> None:
        if not secrets.compare_digest(authorization.encode(), f"Bearer {key}".encode()):
            raise HTTPException(401, "The key is missing or wrong.")

    api = APIRouter(prefix="/api/customers/{customer_id}/orders", dependencies=[Depends(require_key)])

    @api.get("")
    async def list_orders(customer_id: str) -> list[Order]:
        return [order for order in orders if order.customer_id == customer_id]

    @api.get("/{order_id}")
    async def look_up_order(customer_id: str, order_id: int) -> Order:
        # deepnode makes sure of who the customer is. Whose order it is, only the shop can know.
        for order in await list_orders(customer_id):
            if order.id == order_id:
                return order
        raise HTTPException(404, "This customer has no such order.")

    @api.post("/{order_id}/refunds")
    async def refund(customer_id: str, order_id: int, body: Refund) -> Order:
        order = await look_up_order(customer_id, order_id)
        if body.amount > (left := round(order.price - order.refunded, 2)):
            raise HTTPException(409, f"Only {left:.2f} euros are left to refund.")
        order.refunded += body.amount
        return order

    return api
