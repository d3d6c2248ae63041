"""One tab of the editor: where its controls are, and what it shows.

Buttons are pressed with the keyboard, since an error that appears a moment later may move one from under the mouse.
"""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from playwright.async_api import expect

from tests.browser.random_edits.model import Form, Node
from tests.browser.random_edits.settings import Setting
from tests.support.canvas import Canvas

READ = (Path(__file__).parent / "screen.js").read_text().strip().removesuffix(";")
UNFOLD = """async () => {
    const selector = "[aria-label=Settings] button[aria-expanded=false]:not([aria-haspopup])";
    const folded = () => document.querySelectorAll(selector);
    while (folded().length) {
        folded().forEach((button) => button.click());
        await new Promise(queueMicrotask);
    }
}"""


@dataclass(frozen=True)
class Row:
    node: Node
    setting: Setting
    form: Form
    index: int
    """Where it was when it was chosen, which is where a tab that has missed a change still shows it."""

    def __str__(self):
        return f"{self.node.name}, {self.setting.title}, row {self.index + 1}"


@dataclass(frozen=True)
class Field:
    node: Node
    setting: Setting
    row: Row | None = None

    @property
    def form(self):
        return self.row.form if self.row else self.node

    def __str__(self):
        return f"{self.row or self.node.name}, {self.setting.title}"


class Tab(Canvas):
    async def choose(self, node):
        """With the keyboard, since a card may lie under another."""
        await self.node(node.name).press("Enter")
        await expect(self.node(node.name)).to_contain_class("selected")
        await self.page.evaluate(UNFOLD)

    def group(self, setting):
        return self.settings.get_by_role("group", name=setting.title, exact=True)

    def rows(self, setting):
        return self.group(setting).locator("> :has(button[aria-label^=Remove])")

    async def row(self, row):
        if row.setting.is_ordered:
            return self.rows(row.setting).nth(row.index)
        shown = (await self._read([row.node]))["settings"][row.setting.title]
        return self.rows(row.setting).nth(shown.index(row.form.shown()))

    async def control(self, field):
        if field.row and not field.row.setting.is_ordered:
            cells = (await self.row(field.row)).locator("input, textarea")
            return cells.nth(field.row.setting.parts.index(field.setting))
        if field.row:
            return (await self.row(field.row)).get_by_label(field.setting.title, exact=True)
        outside_rows = self.page.locator(":not([role=group] *)")
        return self.settings.get_by_label(field.setting.title, exact=True).and_(outside_rows)

    def wires_of(self, port):
        """The line of the selected node's Connections for one of its outputs."""
        return self.button(f"Connect: {port or 'Sends to'}", self.settings).locator("..")

    async def _read(self, nodes):
        await self.page.evaluate(UNFOLD)
        return await self.page.evaluate(READ, {node.name: list(map(asdict, node.settings)) for node in nodes})

    async def shown(self, nodes):
        """Rows whose order means nothing are sorted."""
        shown = await self._read(nodes)
        for node in nodes:
            for setting in node.settings if node.name == shown["selected"] else ():
                if setting.parts and not setting.is_ordered:
                    shown["settings"].get(setting.title, []).sort(key=str)
        return shown | {"nodes": Counter(shown["nodes"]), "wires": Counter(shown["wires"])}
