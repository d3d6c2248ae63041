"""Real documents in, and real files out."""

from io import BytesIO

import pytest
from openpyxl import load_workbook
from playwright.async_api import expect

from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters, with_model
from tests.support.documents import docx, pdf, xlsx
from tests.support.nodes import model_config, workflow
from tests.support.replies import call
from tests.support.servers import ROOT, missing

ANALYSIS = """python - <<'END'
import pandas as pd
sales = pd.read_excel('/uploads/sales.xlsx', sheet_name=None, header=1)
costs = pd.read_csv('/uploads/costs.csv', sep=';', decimal=',', encoding='cp1251', index_col='Товар')
margin = (pd.concat(sales.values()).groupby('Item')['Sold'].sum() - costs['Цена']).rename('Margin')
margin.to_excel('margin.xlsx')
margin.plot.bar().figure.savefig('chart.png')
END"""
DOUBLING = (
    """python -c "import pandas as pd; (pd.read_excel('margin.xlsx', index_col=0) * 2).to_excel('margin.xlsx')" """
)


async def test_the_data_analyst_returns_a_chart_and_a_spreadsheet_and_then_changes_it(canvas, provider, server):
    if not (wheels := ROOT / ".tools/wheels").joinpath("complete").exists():
        missing("the wheels of pandas. Run `make test-servers`.")
    server.restart(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(wheels))
    document = parse_document(with_model(starters()["data_analyst"], model_config(provider)).encode())
    await canvas.open(document | {"id": "helper"})
    sheet = [["Sales report"], ["Item", "Sold"], ["Хлеб", 10], ["Чай", 20]]
    await canvas.page.get_by_role("link", name="Chat").click()
    await canvas.choose_file("Attach files", "sales.xlsx", xlsx(Spring=sheet, Summer=sheet))
    await canvas.choose_file("Attach files", "costs.csv", "Товар;Цена\r\nХлеб;1,5\r\nЧай;2,5\r\n".encode("cp1251"))

    async def ask(text, *replies):
        provider.script(*replies)
        await canvas.page.get_by_role("textbox", name="Message", exact=True).fill(text)
        await canvas.button("Send").click()

    async def margins(link):
        await expect(canvas.button(link)).to_be_visible(timeout=200_000)
        return [row[1] for row in load_workbook(BytesIO(await canvas.download(link))).active.values]

    answer = "![Margins](/chart.png) See [the table](sandbox:/workspace/margin.xlsx)."
    await ask("Margins?", call("read_file", file_path="/uploads/costs.csv"), call("execute", command=ANALYSIS), answer)
    assert await margins("the table") == ["Margin", 18.5, 37.5]
    assert provider.last.results[0].startswith("Товар;Цена\nХлеб;1,5")
    await expect(canvas.chat.get_by_role("img", name="Margins")).to_have_js_property("naturalWidth", 640)

    await ask("Double them.", call("execute", command=DOUBLING), "Here is [the new table](/margin.xlsx).")
    assert (await margins("the new table"), await margins("the table")) == (["Margin", 37, 75], ["Margin", 18.5, 37.5])
    await canvas.button("Preview margin.xlsx").last.click()
    await expect(canvas.dialog).to_contain_text("| Хлеб | 37 |")

    provider.script(call("execute", command="find /workspace /uploads -type f"), call("ls"))
    server.send(user="another")
    assert provider.last.results == ["Exit code 0.", "No files found"]


@pytest.mark.databases("sqlite", "postgres")
async def test_a_citation_opens_the_right_file_and_page(canvas, provider, tmp_path):
    await canvas.open(workflow(model_config(provider), {"conversation_memory": True}, ["knowledge"]))
    makers = {"md": lambda *texts: "\n\n".join(texts).encode(), "pdf": pdf, "docx": docx}
    (folder := tmp_path / "policies").mkdir()
    for number, kind in enumerate([*makers] * 10):
        rule = "Hotels may cost 120 euros a night." if number == 16 else f"Rule {number} applies to all staff."
        (folder / f"policy-{number}.{kind}").write_bytes(makers[kind](f"Policy {number}", rule, "The end."))
    (folder / "locked.pdf").write_bytes(pdf("x", password="p"))
    await canvas.select("Knowledge")
    async with canvas.page.expect_file_chooser() as chooser:
        await canvas.button("Upload").click()
    await (await chooser.value).set_files(list(folder.iterdir()))
    await expect(canvas.settings).to_contain_text("31 documents")
    await expect(canvas.settings).to_contain_text("The PDF is locked with a password")

    answer = "It is 120 euros [1], or so [7]. See [this](https://example.com/made-up), and `rows[1]`."
    provider.script(call("search_knowledge", query="What may a hotel cost?"), answer, "As I said [1].")
    await canvas.say("What may a hotel cost?")
    await expect(canvas.chat.get_by_role("list", name="Sources")).to_have_text("1policy-16.pdf Page 2")
    await expect(canvas.chat.get_by_role("img", name="No source has this number.")).to_have_count(1)
    await expect(canvas.chat.get_by_role("img", name="The agent did not open this link")).to_have_count(1)
    await canvas.say("Sure?")
    citations = canvas.button("Source 1: policy-16.pdf, Page 2")
    await expect(citations).to_have_count(2)
    await canvas.assert_accessible()
    await citations.last.click()
    await expect(canvas.dialog.get_by_role("heading")).to_have_text("policy-16.pdf")
    await expect(canvas.dialog.locator("mark")).to_have_text("Hotels may cost 120 euros a night.")


async def test_a_citation_from_an_earlier_turn_gives_its_text_after_the_document_has_changed(
    canvas, provider, server, tmp_path
):
    (folder := tmp_path / "policies").mkdir()
    pages = ["Trains are second class.", "Hotels may cost 120 euros."]
    (folder / "travel.pdf").write_bytes(pdf(*pages))
    document = workflow(model_config(provider), {"conversation_memory": True}, ["knowledge"])
    next(node for node in document["nodes"] if node["type"] == "knowledge")["config"] = {"folder": str(folder)}
    await canvas.open(document)
    provider.script(call("search_knowledge", query="hotels"), "120 euros [1].")
    server.send("Hotels?")
    provider.script(call("search_knowledge", query="trains"), "Second class [2], and hotels as I said [1].")
    server.send("And trains?")
    await canvas.page.get_by_role("link", name="Runs").click()
    await canvas.page.get_by_role("link", name="And trains?").click()
    reply = canvas.page.locator("section", has=canvas.page.get_by_role("heading", name="Reply", exact=True)).last
    citation = reply.get_by_role("button", name="Source 1: travel.pdf, Page 2")

    for changed in (["A new cover.", *pages], ["Hotels may cost 90 euros."]):
        (folder / "travel.pdf").write_bytes(pdf(*changed))
        await citation.click()
        await expect(canvas.dialog).to_contain_text(changed[0])
        await expect(canvas.dialog.locator("mark")).to_have_text("Hotels may cost 120 euros.")
        await canvas.page.keyboard.press("Escape")
        await expect(canvas.dialog).to_have_count(0)


async def test_a_users_memory_is_edited_and_the_user_forgotten(canvas, provider, server):
    await canvas.open(workflow(model_config(provider), {"memory_files": ["/user.md"], "conversation_memory": True}))
    provider.script(call("edit_file", file_path="/user.md", old_string="", new_string="Likes tea."))
    server.send(user="42")
    await canvas.page.get_by_role("link", name="Files").click()
    await canvas.button("user.md").click()
    await canvas.button("Edit").click()
    await canvas.dialog.get_by_label("Text").fill("Likes coffee.")
    await canvas.assert_accessible()
    await canvas.button("Save").click()
    await expect(canvas.dialog).to_have_count(0)
    server.send(user="42")
    assert "Likes coffee." in provider.last.system

    await canvas.choose_file("Upload", "notes.md", b"a")
    await expect(canvas.page.get_by_text("notes.md: Cannot write")).to_be_visible()
    await canvas.assert_accessible()
    await canvas.button("Forget this user").click()
    await canvas.button("Forget").click()
    await expect(canvas.page.get_by_text("Erased: 1 conversation, 2 runs, and 1 kept file.")).to_be_visible()
    await expect(canvas.button("42")).to_have_count(0)
