import shutil
import sqlite3
from contextlib import closing

import pytest

from deepnode import ConfigError
from deepnode.knowledge import documents, index, ranking
from deepnode.knowledge.terms import terms_of
from deepnode.storage import folder_changes
from tests.support.documents import docx, pdf, scan, xlsx
from tests.support.model_routes import AZURE_EMBEDDINGS
from tests.support.replies import call
from tests.support.servers import wait_until
from tests.support.site import store_key, with_tool


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture
def search(send, provider, folder):
    """Returns the titles and places that were found. `told` is what the model read."""

    async def run(query, *more, agent=None, **config):
        document = with_tool(provider, "knowledge", folder=str(folder), **config)
        document["nodes"][2]["config"] = agent or {}
        provider.script(call("search_knowledge", query=query), *more)
        run.run = await send(document)
        run.told = provider.last.results
        return [(each.title, each.place) for each in run.run.nodes["agent"].sources]

    return run


async def test_a_passage_has_its_place_and_can_be_read_around(search, folder):
    (folder / "travel.pdf").write_bytes(pdf("Trains are second class.", "Hotels cost at most 120 a night.", "The end."))
    (folder / "rates.xlsx").write_bytes(
        xlsx(Old=[["x"]], New=[["Title"], ["City", "Rate"], *[["a", 1]] * 200, ["Oslo", 9]])
    )
    (folder / "leave.md").write_text("# Leave\n\n## Holiday\n\n25 days.\n\n## Sickness\n\nCall your manager.")
    path = "/knowledge/knowledge/travel.pdf"
    assert await search("hotel costs?", call("read_file", file_path=path, offset=4)) == [("travel.pdf", "Page 2")]
    assert search.told[0] == f"[1] travel.pdf, Page 2\n{path} (offset 4)\nHotels cost at most 120 a night."
    assert search.told[1].startswith("Hotels cost at most 120 a night.\n\n[Page 3]\nThe end.")
    assert await search("oslo") == [("rates.xlsx", "Sheet: New")]
    assert "\n2 | City | Rate |\n" in search.told[0]
    assert await search("manager") == [("leave.md", "Leave > Sickness")]


TEXTS = {
    "возврата товаров": "Возврат товара возможен в течение 14 дней.",
    "退款": "购买后十四天内可以申请退款。",
    "返品できますか": "商品は十四日以内に返品できます。",
    "환불": "구매 후 환불이 가능합니다.",
    "คืนเงิน": "สามารถขอคืนเงินได้",
    "remboursement equipe": "L'équipe décide des remboursements.",
    "Urlaub": "Die Urlaubstage verfallen im März.",
    "वापसी": "सामान की वापसी संभव है",
    "الاسترداد": "يمكن الِاسْتِرْدَاد خلال أسبوعين",
    'what\'s "SKU-4471" (NEAR* OR:': "The part SKU-4471 is discontinued.",
}


async def test_any_script_and_any_query_is_searched(search, folder):
    for number, text in enumerate(TEXTS.values()):
        (folder / f"{number}.txt").write_text(text)
    assert [(await search(query))[0][0] for query in TEXTS] == [f"{number}.txt" for number in range(len(TEXTS))]
    assert (await search("?!"), search.told) == ([], ["No passage matches. Try other words."])


@pytest.mark.parametrize("is_watched", [False, True])
async def test_it_follows_the_folder_and_reads_only_what_changed(search, folder, monkeypatch, is_watched):
    read, original = [], index.read_text
    monkeypatch.setattr(index, "read_text", lambda content, path: read.append(path) or original(content, path))
    monkeypatch.setattr(folder_changes, "_FEW_FILES", 0 if is_watched else 99)
    for name in ("a.md", "b.md", "c.md", ".env"):
        (folder / name).write_text("owl")
    assert len(await search("owl")) == 3
    (folder / "a.md").unlink()
    (folder / "b.md").write_text("a hawk")
    (folder / "d.docx").write_bytes(docx("owl"))
    if is_watched:
        wait_until(lambda: folder_changes._watched[str(folder), folder.stat().st_ino].count)
    assert sorted(await search("owl")) == [("c.md", ""), ("d.docx", "")]
    assert read == ["/a.md", "/b.md", "/c.md", "/b.md", "/d.docx"]


async def test_a_document_that_cannot_be_searched_is_named_and_the_others_work(search, folder):
    for name, content in {"a.pdf": pdf("owl", password="p"), "b.pdf": scan(2), "c.md": b"owl"}.items():
        (folder / name).write_bytes(content)
    assert await search("owl") == [("c.md", "")]
    assert "a.pdf (the PDF is locked with a password); /knowledge/knowledge/b.pdf (it has 2 scanned" in search.told[0]


async def test_agents_cannot_change_the_documents(search, folder):
    (folder / "a.md").write_text("owl")
    write = call("write_file", file_path="/knowledge/knowledge/a.md", content="x")
    await search("owl", write, call("delete", file_path="/knowledge"), agent={"enable_filesystem": True})
    assert ["read-only" in each for each in search.told[1:]] == [True, True]


async def test_it_counts_as_a_lookup_for_grading(search, folder, provider):
    (folder / "a.md").write_text("owl owl")
    (folder / "b.md").write_text("an owl and a hawk")
    assert await search("owl", "2", "hawk", "NONE", agent={"enable_grading": True}) == [("b.md", "")]
    assert "[1] b.md" in search.told[0]


async def test_embeddings_find_other_words_and_are_paid_for_once(search, folder, provider):
    for name, text in {"a.md": "Vacation is 25 days.", "b.md": "Each gets a laptop.", "c.md": "Refunds."}.items():
        (folder / name).write_text(text)
    model = {"embedding_model": "openai:text-embedding-3-small", "base_url": provider.url}
    assert (await search("holiday", **model))[0] == ("a.md", "")
    usage = search.run.usage
    assert (usage.by_model["text-embedding-3-small"].input_tokens, usage.total_tokens) == (28, 248)
    assert usage.by_model["text-embedding-3-small"].cost_usd == pytest.approx(28 * 0.02 / 1e6)
    (folder / "c.md").write_text("Refunds take a week.")
    assert (await search("computer", **model))[0] == ("b.md", "")
    assert provider.embedded[4:] == ["/c.md\nRefunds take a week.", "computer"]

    provider.routes.clear()
    assert await search("laptop", **model) == [("b.md", "")]
    assert "searched by their words alone" in search.run.nodes["agent"].warnings[0]


async def test_many_passages_are_embedded_at_azures_older_url(search, folder, provider, storage):
    for number in range(40):
        (folder / f"{number}.md").write_text("Vacation is 25 days." if number == 7 else f"Desk {number} is free.")
    key = store_key(storage, "openai_compatible", provider.root + AZURE_EMBEDDINGS)
    assert (await search("holiday", embedding_model="openai_compatible:mine", credential=key))[0] == ("7.md", "")
    assert len(provider.embedded) == 41


async def test_two_versions_with_other_embedding_models_each_pay_once(search, folder, provider):
    (folder / "a.md").write_text("Vacation is 25 days.")
    for size in ("small", "large", "small", "large"):
        model = {"embedding_model": f"openai:text-embedding-3-{size}", "base_url": provider.url}
        assert await search("holiday", **model) == [("a.md", "")]
    assert provider.embedded.count("/a.md\nVacation is 25 days.") == 2


async def test_a_search_never_finds_the_text_of_a_draft_that_shares_its_index(search, monkeypatch):
    updates, update, ranked = [], index.Index.start_update, index.Index.ranked
    monkeypatch.setattr(index.Index, "start_update", lambda self, given: updates.append(given) or update(self, given))
    await search("refunds", texts={"/a.md": "Refunds take half a sen"})
    drafts = [updates[0]]

    def ranked_after_another_process(self, query, count):
        while drafts:
            update(index.Index(drafts[0].index_file), drafts.pop()).result()
        return ranked(self, query, count)

    monkeypatch.setattr(index.Index, "ranked", ranked_after_another_process)
    await search("refunds", texts={"/a.md": "Refunds take 14 days."})
    assert search.told[0].endswith("Refunds take 14 days.")


async def test_past_the_limit_it_says_so(search, folder, monkeypatch):
    monkeypatch.setattr(documents, "MOST_DOCUMENTS", 1)
    assert await search("owl", texts={"/a.md": "owl", "/b.md": "owl"}) == []
    assert "holds at most 1 documents" in search.told[0]


@pytest.mark.parametrize(
    ("config", "cause"), [({"folder": "nowhere"}, "there is no folder"), ({"embedding_model": "anthropic:x"}, "has no")]
)
async def test_a_setting_that_cannot_hold_is_an_error(send, provider, config, cause):
    with pytest.raises(ConfigError, match=cause):
        await send(with_tool(provider, "knowledge", **config))


async def test_a_subheading_is_found_under_its_own_heading(search, folder):
    plans = ["Basic", "Bronze", "Silver", "Gold", "Family", "Student", "Business", "Senior"]
    sections = (
        f"# {plan} plan\n\nA good choice.\n\n## Notice period\n\n{days} days." for days, plan in enumerate(plans)
    )
    (folder / "plans.md").write_text("\n\n".join(sections))
    assert (await search("notice period of the Student plan"))[0] == ("plans.md", "Student plan > Notice period")
    assert search.run.nodes["agent"].sources[0].text == "## Notice period\n\n5 days."


async def test_only_changed_passages_are_embedded_again(search, folder, provider, monkeypatch):
    model = {"embedding_model": "openai:text-embedding-3-small", "base_url": provider.url}
    (folder / "a.pdf").write_bytes(pdf("Vacation is 25 days.", "Refunds."))
    await search("holiday", **model)
    (folder / "a.pdf").write_bytes(pdf("Each gets a laptop.", "Vacation is 25 days."))
    monkeypatch.setattr(index, "_READING", index._READING + 1)
    assert (await search("holiday", **model))[0] == ("a.pdf", "Page 2")
    assert provider.embedded[3:] == ["/a.pdf\nEach gets a laptop.", "holiday"]
    with closing(sqlite3.connect(next(folder.parent.rglob("knowledge/*/*.db")))) as connection:
        assert connection.execute("SELECT count(*) FROM embeddings").fetchone() == (2,)


async def test_an_index_of_the_first_format_hands_over_its_embeddings(search, folder, provider):
    model = {"embedding_model": "openai:text-embedding-3-small", "base_url": provider.url}
    (folder / "a.md").write_text("# Leave\n\n## Summer\n\nVacation is 25 days.\n\n## Tools\n\nEach gets a laptop.")
    await search("holiday", **model)
    file = next(folder.parent.rglob("knowledge/*/*.db"))
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("ATTACH ? AS old", (str(file).replace(".2.db", ".1.db"),))
        connection.executescript("""
            CREATE TABLE old.passages AS SELECT id, path, line, 'Summer' AS place, text FROM passages WHERE line = 1;
            CREATE TABLE old.vectors AS SELECT id, model, vector FROM main.passages JOIN embeddings USING (digest);
        """)
    file.unlink()
    assert (await search("holiday", **model))[0] == ("a.md", "Leave > Summer")
    assert provider.embedded[3:] == ["/a.md\nLeave > Tools\n## Tools\n\nEach gets a laptop.", "holiday"]
    assert list(file.parent.glob("*.1.*")) == []


@pytest.mark.parametrize("intact_bytes", [0, 4096])
async def test_a_garbled_index_is_made_again(search, folder, intact_bytes):
    (folder / "a.md").write_text("owl")
    await search("owl")
    (file,) = folder.parent.rglob("knowledge/*/*.db")
    file.write_bytes(file.read_bytes()[:intact_bytes].ljust(file.stat().st_size, b"x"))
    assert await search("owl") == [("a.md", "")]


@pytest.mark.parametrize("lost", ["*.words", "*.words/meta.json", "*.words/*.term", "*.db"])
async def test_an_index_that_has_lost_a_part_is_made_again(search, folder, lost):
    for name in "abc":
        (folder / f"{name}.md").write_text(f"owl {name}")
    await search("owl")
    (part,) = folder.parent.rglob(f"knowledge/*/{lost}")
    shutil.rmtree(part) if part.is_dir() else part.write_bytes(b"")
    (folder / "a.md").unlink()
    assert sorted(await search("owl")) == [("b.md", ""), ("c.md", "")]


async def test_an_update_that_fails_half_way_is_finished_by_the_next(search, folder, monkeypatch):
    def terms_until_the_disk_is_full(text):
        if "hawk" in text:
            raise OSError("the disk is full")
        return terms_of(text)

    for name in "ab":
        (folder / f"{name}.md").write_text("owl")
    await search("owl")
    (folder / "b.md").write_text("hawk")
    with monkeypatch.context() as patch:
        patch.setattr(ranking, "terms_of", terms_until_the_disk_is_full)
        await search("hawk")
    assert "the disk is full" in search.told[0]
    assert await search("hawk") == [("b.md", "")]
    assert await search("owl") == [("a.md", "")]


async def test_a_guessed_encoding_is_named(search, folder):
    (folder / "prices.txt").write_bytes("Товар;Цена\nХлеб;45\nМолоко;80\n".encode("cp1251"))
    assert await search("молоко") == [("prices.txt", "")]
    assert "prices.txt (its encoding was guessed as Windows-1251" in search.told[0]
