"""A help centre on a loopback site, which answers 304 to a request for what has not changed."""

import hashlib

from tests.support.site import Answer


def html_page(title, body, head=""):
    page = f"<html><head><title>{title}</title>{head}</head><body><nav><a href='/help/'>Help</a></nav>"
    page += f"<main><h1>{title}</h1>{body}</main><footer>Made by the shop</footer></body></html>"
    return Answer(page, headers={"content-type": "text/html", "etag": f'"{hashlib.sha256(page.encode()).hexdigest()}"'})


def links(*targets):
    return "".join(f"<li><a href='{target}'>Read {target}</a></li>" for target in targets)


class HelpCentre(dict):
    def __init__(self, site, articles):
        super().__init__({"/help/": html_page("Help", links(*(f"article-{number}" for number in range(articles))))})
        for number in range(articles):
            self[f"/help/article-{number}"] = html_page(f"Article {number}", f"<p>It is about topic{number}x.</p>")
        self.site, self.url, self.unchanged = site, f"{site.url}/help/", 0
        site.pages = self

    def get(self, path, default):
        answer = super().get(path, default)
        if answer.headers.get("etag", "") == self.site.visits[-1].headers.get("if-none-match"):
            self.unchanged += 1
            return Answer(status=304)
        return answer

    def asked(self):
        return [visit.path for visit in self.site.visits]
