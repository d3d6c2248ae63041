"""A reader's job on a fetched page: its main text without the menus, what it says of itself, and its links."""

import re
from contextlib import suppress
from copy import deepcopy
from urllib.parse import urljoin

from lxml import etree
from lxml.html import HtmlElement

from deepnode.documents.errors import UnreadableError
from deepnode.documents.html.as_seen import as_seen, parsed_page
from deepnode.documents.lines import packed, unpacked
from deepnode.documents.web_pages import markdown_of
from deepnode.plumbing.readers.jobs import Output

_MOST_LINKS = 5000
_MOSTLY_ARTICLE = 0.7
_ESCAPED_MARK = re.compile(r"\\([~_\[\]])")
_MENUS = (
    ".//nav | .//*[@role='navigation'] | (.//header | .//footer | .//aside)[not(ancestor::article | ancestor::main)]"
)
# Beside a script, this little text is a placeholder. So is some more, if the page asks for JavaScript or for patience.
_FEW_CHARACTERS, _SOME_CHARACTERS = 30, 200


def article(content: bytes, url: str) -> Output:
    import trafilatura

    page = parsed_page(unpacked(content))
    links = _with_full_links(page, url)
    # A date that the page declares. The library would otherwise take any year in its text.
    about = trafilatura.extract_metadata(deepcopy(page), extensive=False)
    robots = " ".join(each.get("content", "") for each in page.iter("meta") if each.get("name", "").lower() == "robots")
    has_script = page.find(".//script") is not None
    asks_for_script = any("javascript" in each.text_content().lower() for each in page.iter("noscript"))
    etree.strip_elements(page, "script", "style", "head", *["noscript"] * asks_for_script, with_tail=False)
    main = _main_part(as_seen(page))
    has_only_menus = not main.xpath(".//text()[normalize-space()][not(ancestor::h1)]")
    main = deepcopy(page) if has_only_menus else main
    words = _words(main)
    is_bare = len(words) < _FEW_CHARACTERS and main.find(".//a") is None
    is_waiting = len(words) < _SOME_CHARACTERS and (asks_for_script or words.endswith(("…", "...")))
    if not words or (has_script and (is_waiting or is_bare)):
        shown = f'shows only "{words}"' if words else "has no readable text"
        raise UnreadableError(f"it {shown}, and may need JavaScript")
    declared = {"title": about.title or "", "date": about.date or "", "links": links, "robots": robots.lower()}
    note = "\n\n[The page has only its menus, and may need JavaScript.]" if has_only_menus and has_script else ""
    return Output(packed(_main_text(page, main, url) + note), declared)


def _words(element: HtmlElement) -> str:
    return " ".join(element.text_content().split())


def _with_full_links(page: HtmlElement, url: str) -> list[str]:
    """Makes each link a full URL, and returns them all."""
    links = []
    with suppress(ValueError):
        url = next((urljoin(url, base.get("href", "")) for base in page.iter("base")), url)
    for element in page.iter("a", "area", "img"):
        name = "src" if element.tag == "img" else "href"
        with suppress(ValueError):
            if target := element.get(name, "").strip():
                element.set(name, target := urljoin(url, target))
                links += [target.partition("#")[0]] if name == "href" else []
    return list(dict.fromkeys(links))[:_MOST_LINKS]


def _main_part(page: HtmlElement) -> HtmlElement:
    """A copy of the part that the page marks as its own, or else of all but its menus."""
    articles = page.findall(".//article")
    marked = page.xpath(".//main | .//*[@role='main']") or (articles if len(articles) == 1 else [])
    main: HtmlElement = deepcopy(marked[0] if marked else page)
    main.tag, main.tail = "main" if marked else "div", None
    for menu in main.xpath(_MENUS):
        menu.drop_tree()
    return main


def _main_text(page: HtmlElement, main: HtmlElement, url: str) -> str:
    """trafilatura guesses where the article is. It drops some lists, so it is used only on a cluttered page."""
    import trafilatura

    is_index = 2 * sum(len(_words(link)) for link in main.iter("a")) > len(_words(main))
    if is_index or main.tag == "main":
        return markdown_of(main)
    for form in page.iter("form", "label", "fieldset"):
        form.tag = "span" if form.tag == "label" else "div"  # The library drops these.
    found = trafilatura.extract(page, url=url, output_format="markdown", include_links=True) or ""
    if not found or len(found) > _MOSTLY_ARTICLE * len(_words(main)):
        return markdown_of(main)
    return _ESCAPED_MARK.sub(r"\1", found)
