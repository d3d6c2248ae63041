"""The canvas in a browser, in a user's terms."""

from playwright.async_api import expect

from tests.support.server import TOKEN
from tests.support.servers import ROOT

AXE = ROOT / "frontend/node_modules/axe-core/axe.min.js"
# An inherited colour starts a transition of its own once its parent's has ended, so it takes a few still frames.
UNTIL_COLOURS_SETTLE = """async () => {
    for (let still = 0; still < 3; ) {
        await new Promise(requestAnimationFrame);
        still = document.getAnimations().some((each) => each instanceof CSSTransition) ? 0 : still + 1;
    }
}"""


class Canvas:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.visits = []
        """The other URLs that the browser may go to."""
        self.settings = page.get_by_role("region", name="Settings")
        self.chat = page.get_by_role("log")
        self.inbox = page.get_by_role("region", name="Inbox")
        self.conversation = page.get_by_role("region", name="Conversation", exact=True)
        self.dialog = page.get_by_role("dialog")
        self.nodes = page.locator(".react-flow__node")
        self.edges = page.locator(".react-flow__edge")

    async def open(self, document=None):
        await self.page.goto(f"{self.server.url}/#token={TOKEN}")
        await expect(self.page.get_by_text("Choose a starter")).to_be_visible()
        if document:
            self.server.put(document)
            await self.page.goto(f"{self.server.url}/#/workflows/{document['id']}")
            await expect(self.nodes).to_have_count(len(document["nodes"]))

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    async def open_in_inbox(self, words):
        """The one conversation whose entry has these words."""
        await self.inbox.get_by_role("link", name=words).click()
        await expect(self.conversation.get_by_role("heading", level=2)).to_be_visible()

    def node(self, title):
        return self.page.locator(f".react-flow__node[aria-label='{title}']")

    def handle(self, title, handle):
        return self.node(title).locator(f"[data-handleid={handle}]")

    async def show(self, view):
        await self.page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()

    async def select(self, title):
        await self.node(title).click(position={"x": 20, "y": 12})

    async def unfold(self, *groups):
        for group in groups:
            await self.button(group, self.settings).click()

    async def drag_on(self, title, x, y):
        source = self.button(title, self.page.get_by_role("navigation", name="Nodes"))
        await source.drag_to(self.page.locator(".react-flow__pane"), target_position={"x": x, "y": y})
        await expect(self.node(title)).to_be_visible()

    async def draw(self, start, end):
        """Drags with the mouse from a handle to another, or to a point."""
        await start.hover()
        await self.page.mouse.down()
        if not isinstance(end, tuple):
            box = await end.bounding_box()
            end = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        await self.page.mouse.move(*end, steps=8)
        await self.page.mouse.up()

    async def say(self, text):
        await self.page.locator("button[aria-pressed]", has_text="Chat").dispatch_event("click")
        await self.page.get_by_role("textbox", name="Message", exact=True).fill(text)
        await self.button("Send").click()

    async def choose_file(self, button, name, content):
        (file := self.server.folder / "chosen" / name).parent.mkdir(exist_ok=True)
        file.write_bytes(content)
        async with self.page.expect_file_chooser() as chooser:
            await self.button(button).click()
        await (await chooser.value).set_files(file)

    async def download(self, button):
        async with self.page.expect_download() as download:
            await self.button(button).click()
        return (await (await download.value).path()).read_bytes()

    async def saved(self):
        """The draft as the server has it, once the canvas says that it is saved."""
        await expect(self.page.get_by_text("Saved", exact=True)).to_be_visible()
        return self.server.api.get(f"/workflows/{self.page.url.split('/workflows/')[1].split('/')[0]}/draft").json()

    async def assert_accessible(self):
        """In both themes."""
        await self.page.evaluate(AXE.read_text())
        for scheme in ("dark", "light"):
            await self.page.emulate_media(color_scheme=scheme)
            # A button that a timer enables during a look is caught halfway, so a fault has to be seen twice.
            faults = await self._serious_faults() and await self._serious_faults()
            assert not faults, "\n".join(faults)

    async def _serious_faults(self):
        await self.page.evaluate(UNTIL_COLOURS_SETTLE)
        found = (await self.page.evaluate("axe.run()"))["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [f"{each['id']}: {n['html']} {n['failureSummary']}" for each in serious for n in each["nodes"]]
