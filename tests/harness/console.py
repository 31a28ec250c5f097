"""The web console without a browser: a visitor who keeps cookies, and the pages that they get."""

import functools
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin, urlsplit

from harness.server import Answer

SESSION = "__Host-tfkeep_session"
VOID = {"meta", "link", "img", "input", "br"}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)  # Elements and texts.

    def __getitem__(self, name):
        return self.attributes[name]

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, *tags, **attributes):
        return [one for one in self.walk() if one.tag in tags and attributes.items() <= one.attributes.items()]

    def one(self, *tags, **attributes):
        (found,) = self.all(*tags, **attributes)
        return found

    @property
    def exact_text(self):
        return "".join(child if isinstance(child, str) else child.exact_text for child in self.children)

    @property
    def text(self):
        return " ".join(self.exact_text.split())


class _Parser(HTMLParser):
    """Stricter than a browser: every element must be closed, in order."""

    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(Element(tag, dict(attributes)))
        if tag not in VOID:
            self.open.append(self.open[-1].children[-1])

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag, f"</{tag}> is out of place in:\n{self.rawdata}"

    def handle_data(self, text):
        self.open[-1].children.append(text)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    parser.close()
    (root,) = parser.open
    return root


def fields_of(form):
    """What a browser would send of a form that nobody has touched."""
    fields = {}
    for one in form.all("input", "textarea", "select"):
        if one.tag == "textarea":
            fields[one["name"]] = one.exact_text.removeprefix("\n").replace("\n", "\r\n")
        elif one.tag == "select":
            option = (one.all("option", selected=None) or one.all("option"))[0]
            fields[one["name"]] = option.attributes.get("value", option.text)
        elif one.attributes.get("type") != "checkbox":
            fields[one["name"]] = one.attributes.get("value", "")
        elif "checked" in one.attributes and "disabled" not in one.attributes:
            fields[one["name"]] = one.attributes.get("value", "on")
    return fields


@dataclass
class Page(Answer):
    """An answer to `visitor`, who asked for `path`."""

    visitor: Visitor
    path: str

    @functools.cached_property
    def root(self):
        return parse(self.text)

    @property
    def main(self):
        return self.root.one("main")

    @property
    def rows(self):
        return [row for body in self.main.all("tbody") for row in body.all("tr")]

    def row(self, text):
        (found,) = [row for row in self.rows if text in row.text]
        return found

    def links(self, text=None, within=None):
        found = [one["href"] for one in (within or self.root).all("a") if text in (None, one.text)]
        return [urljoin(self.path, link) for link in found if not link.startswith("#")]

    def follow(self, text, within=None):
        (link,) = self.links(text, within or self.main)
        return self.visitor.open(link)

    def submit(self, **changes):
        """Sends the one form of the page's main part that posts, and follows no redirect. None leaves a field out."""
        form = self.main.one("form", method="post")
        return self.visitor.post(form.attributes.get("action", self.path), **fields_of(form) | changes)

    @property
    def fields(self):
        return fields_of(self.main.one("form", method="post"))

    def problem_at(self, name):
        """What the page says beside a field."""
        (label,) = [one for one in self.main.all("label") if one.all("input", "textarea", "select", name=name)]
        return label.one("span", role="alert").text

    def confirm(self, **changes):
        """The same, for a form that must succeed. Gives the page that follows."""
        answer = self.submit(**changes)
        assert answer.status == 303, answer.text
        return self.visitor.open(answer.headers["location"])


class Visitor:
    """Signed in with `token`, if there is one."""

    def __init__(self, server, token=None):
        self.server = server
        self.cookies = {}
        if token:
            answer = self.sign_in(token)
            assert answer.status == 303, answer.text

    @property
    def headers(self):
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    def request(self, method, path, body=None):
        answer = self.server.request(method, path, body, token=None, headers=self.headers)
        if cookie := answer.headers["set-cookie"]:
            name, _, value = cookie.split(";")[0].partition("=")
            self.cookies[name] = value
        return Page(answer.status, answer.headers, answer.body, self, path)

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, /, **fields):
        given = {name: value for name, value in fields.items() if value is not None}
        return self.request("POST", path, urlencode(given).encode())

    def open(self, path):
        """Follows redirects, to a page that must be there."""
        page = self.get(path)
        if page.status == 303:
            assert not page.headers["location"].startswith("/sign-in"), f"{path}: not signed in"
            return self.open(page.headers["location"])
        assert page.status == 200, f"{path}: {page.status} {page.text}\n{self.server.log('request failed')}"
        return page

    def sign_in(self, token, query=""):
        return self.open(f"/sign-in{query}").submit(token=token)

    @property
    def is_signed_in(self):
        return not self.get("/").headers.get("location", "").startswith("/sign-in")

    @functools.cached_property
    def csrf(self):
        return fields_of(self.open("/").root.one("form", action="/sign-out"))["csrf"]

    def crawl(self):
        """Every page that links lead to, by path. Visiting adds audit entries, so only their newest are among them."""
        pages, waiting = {}, ["/"]
        while waiting:
            path = waiting.pop(0)
            assert urlsplit(path)[:2] == ("", ""), f"a link leads to {path}"
            if path not in pages and "/audit?" not in path:
                pages[path] = self.open(path)
                waiting += pages[path].links()
        return pages
