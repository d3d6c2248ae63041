"""The tasks' tools: an office, a shop, a strict back office and a calendar. They note each call that works."""

import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Literal, TypeVar

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from deepnode.catalog.calculator import calculate

T = TypeVar("T")

_WEATHER = {
    "oslo": "-7 C, snow",
    "lima": "23 C, fog",
    "cairo": "31 C, clear",
    "perth": "38 C, windy",
    "quito": "14 C, rain",
    "hanoi": "26 C, cloudy",
    "dakar": "29 C, haze",
}
_PER_EURO = {"EUR": 1.0, "USD": 1.18, "JPY": 171.0, "CHF": 0.93}
_CUSTOMERS = {"buyer@mill.example": "C-204", "office@dock.example": "C-377"}
_LATEST_ORDERS = {"C-204": "5521", "C-377": "6048"}
_ORDERS = {
    "5521": "item LAMP-9, total 64.50, tracking number ZX81",
    "6048": "item DESK-2, total 219.00, tracking number QL47",
    "7310": "item MUG-5, total 12.75, tracking number BK03",
}
_PARCELS = {"ZX81": "at the depot in Ghent", "QL47": "on a truck near Porto", "BK03": "delivered in Tartu"}
_STOCK = {"LAMP-9": 143, "DESK-2": 58, "MUG-5": 907}
_ACTIONS = {
    "send_email",
    "set_thermostat",
    "add_to_shopping_list",
    "refund",
    "book_room",
    "set_priority",
    "print_document",
    "add_event",
}
_EVENTS = {"2027-03-09": "Choir practice", "2027-03-10": "Tax return"}


def _find(table: Mapping[str, T], key: str, noun: str) -> T:
    for name, value in table.items():
        if name.casefold() == key.strip().casefold():
            return value
    raise ToolException(f"There is no {noun} {key!r}.")


class World:
    """One task's tools. A method's docstring is the description that the model sees."""

    def __init__(self) -> None:
        self.calls: list[tuple[str, dict[str, Any]]] = []
        self._printer_is_awake = False

    def tools(self, names: list[str]) -> list[BaseTool]:
        return [
            StructuredTool.from_function(
                self._noted(getattr(self, name)), handle_tool_error=True, metadata={"read_only": name not in _ACTIONS}
            )
            for name in names
        ]

    def _noted(self, method: Callable[..., str]) -> Callable[..., str]:
        @wraps(method)
        def noted(**arguments: Any) -> str:
            result = method(**arguments)
            self.calls.append((method.__name__, arguments))
            return result

        return noted

    def get_weather(self, city: str) -> str:
        """Gives the current weather in a city."""
        return _find(_WEATHER, city.partition(",")[0], "weather station in")

    def convert_currency(self, amount: float, source: str, target: str) -> str:
        """Converts an amount of money between two currencies, such as EUR and USD."""
        rate = _find(_PER_EURO, target, "currency") / _find(_PER_EURO, source, "currency")
        return f"{amount * rate:.2f} {target}"

    def calculator(self, expression: str) -> str:
        """Works out an arithmetic expression."""
        try:
            return calculate(expression)
        except ValueError as error:
            raise ToolException(str(error)) from None

    def send_email(self, to: str, subject: str, body: str) -> str:
        """Sends an email."""
        return f"Sent to {to}."

    def set_thermostat(self, room: str, degrees: int) -> str:
        """Sets the temperature of a room."""
        return f"The {room} is set to {degrees} degrees."

    def add_to_shopping_list(self, items: list[str]) -> str:
        """Adds items to the shopping list."""
        return f"Added {len(items)}."

    def find_customer(self, email: str) -> str:
        """Gives the id of the customer with this email address."""
        return f"Customer id {_find(_CUSTOMERS, email, 'customer with the address')}"

    def latest_order(self, customer_id: str) -> str:
        """Gives the number of a customer's latest order."""
        return f"Order number {_find(_LATEST_ORDERS, customer_id, 'customer id')}"

    def get_order(self, order_number: str) -> str:
        """Gives an order's item, total and tracking number."""
        return _find(_ORDERS, order_number, "order")

    def track_parcel(self, tracking_number: str) -> str:
        """Says where a parcel is."""
        return _find(_PARCELS, tracking_number, "tracking number")

    def get_stock(self, item: str) -> str:
        """Says how many of an item are in stock."""
        return f"{_find(_STOCK, item, 'item')} in stock"

    def refund(self, order_number: str, amount: float) -> str:
        """Refunds an amount of an order."""
        _find(_ORDERS, order_number, "order")
        return f"Refunded {amount:.2f}."

    def book_room(self, room: str, date: str) -> str:
        """Books a meeting room."""
        if not re.fullmatch(r"\d\d\.\d\d\.\d{4}", date):
            raise ToolException("The date must be written as DD.MM.YYYY, such as 31.01.2027.")
        return f"Booked {room} for {date}."

    def set_priority(self, ticket: int, priority: Literal["P1", "P2", "P3"]) -> str:
        """Sets a ticket's priority. P1 is the most urgent, and P3 the least."""
        return f"Ticket {ticket} is now {priority}."

    def print_document(self, name: str) -> str:
        """Prints a document."""
        if not self._printer_is_awake:
            self._printer_is_awake = True
            raise ToolException("The printer was asleep, and is awake now. Nothing was printed.")
        return f"Printed {name}."

    def get_budget(self, department: str) -> str:
        """Gives a department's budget."""
        budgets = {"MKT": "48200", "ENG": "91700"}
        if department not in budgets:
            raise ToolException("Unknown department. The departments are MKT (marketing) and ENG (engineering).")
        return budgets[department]

    def add_event(self, title: str, date: str) -> str:
        """Adds an event to the calendar. Write the date as YYYY-MM-DD."""
        return f"Added {title} on {date}."

    def list_events(self, date: str) -> str:
        """Lists a day's events in the calendar. Write the date as YYYY-MM-DD."""
        return _EVENTS.get(date, "No events.")


TOOL_SETS = {
    "none": [],
    "office": ["get_weather", "convert_currency", "calculator", "send_email", "set_thermostat", "add_to_shopping_list"],
    "shop": ["find_customer", "latest_order", "get_order", "track_parcel", "get_stock", "refund"],
    "back_office": ["book_room", "set_priority", "print_document", "get_budget"],
    "calendar": ["add_event", "list_events"],
}

SUBAGENTS: list[dict[str, Any]] = [
    {
        "name": "warehouse",
        "description": "Answers questions about stock and parcels.",
        "system_prompt": "You answer questions about stock and parcels with your tools.",
        "tools": ["get_stock", "track_parcel"],
    },
    {
        "name": "forecaster",
        "description": "Answers questions about the weather.",
        "system_prompt": "You answer questions about the weather with your tool.",
        "tools": ["get_weather"],
    },
]
