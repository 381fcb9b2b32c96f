"""Requests and pages, at URLs that a model may have chosen."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypedDict
from urllib.parse import urljoin

from flowc import extras
from flowc.stdlib.standard.limits import time_limit
from flowc.stdlib.standard.settings import marked, setting
from flowc.stdlib.tools.capped import Capped
from flowc.stdlib.tools.python import in_thread

if TYPE_CHECKING:
    from flowc.stdlib.standard.fetching import Fetched

MOST_PAGE_BYTES = 2_000_000
_NOT_FOR_READING = "title, script, style, template, noscript, svg, img, nav, footer, [hidden]"


class HttpResponse(TypedDict):
    url: str
    status: int
    headers: dict[str, str]
    body: str
    truncated: bool


class WebPage(TypedDict):
    url: str
    title: str
    text: str
    truncated: bool


@marked(sequential=True, untrusted=True)
async def http_request(
    url: str,
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = "GET",
    headers: dict[str, str] | None = None,
    body: str = "",
) -> HttpResponse:
    """Send an HTTP request, follow redirects, and give the reply as text, whatever its status."""
    from flowc.stdlib.standard.fetching import follow

    allowed, most = setting("private_hosts"), setting("max_bytes")
    async with time_limit("the request"):
        fetched = await follow(method, url, headers or {}, body.encode(), allowed, most)
    return HttpResponse(
        url=str(fetched.url),
        status=fetched.response.status_code,
        headers={name: it for name, it in fetched.response.headers.items() if name != "set-cookie"},
        body=fetched.text() + fetched.body.notice,
        truncated=fetched.body.is_cut,
    )


@marked(untrusted=True)
async def scrape_page(url: str) -> WebPage:
    """Fetch a web page, and give its readable text as Markdown. Its scripts are not run."""
    from flowc.stdlib.standard.fetching import follow

    extras.require("std", "`scrape_page`", ModuleNotFoundError)
    async with time_limit("reading the page"):
        fetched = await follow("GET", url, {}, b"", setting("private_hosts"), MOST_PAGE_BYTES)
        if not fetched.response.is_success:
            raise fetched.failure(f"{fetched.url} answered {fetched.response.status_code}")
        kind = fetched.response.headers.get("content-type", "text/html").lower()
        if "html" in kind:
            title, text = await in_thread(lambda: _readable(fetched))
        elif re.match(r"text/|.*\b(json|xml)\b", kind):
            title, text = "", fetched.text()
        else:
            raise ValueError(f"{fetched.url} is `{kind}`, not a page of text")
    kept = Capped(setting("max_bytes"))
    kept.add(text.encode(errors="replace"))
    return WebPage(
        url=str(fetched.url),
        title=title[:500],
        text=kept.text() if kept.is_cut else text + fetched.body.notice,
        truncated=kept.is_cut or fetched.body.is_cut,
    )


def _readable(fetched: Fetched) -> tuple[str, str]:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    data = bytes(fetched.body.data)
    if fetched.body.is_cut:  # Half a character at the end would rule out the true charset.
        data = data[: data.rfind(b"<")] or data
    page = BeautifulSoup(data, "html.parser", from_encoding=fetched.response.charset_encoding)
    title = page.title.get_text(strip=True) if page.title else ""
    for element in page.select(_NOT_FOR_READING):
        element.extract()
    for link in page.select("a[href]"):
        with suppress(ValueError):
            link["href"] = urljoin(str(fetched.url), str(link["href"]))
    content = page.main or page
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False
    )
    try:
        return title, converter.convert_soup(content).strip()
    except RecursionError:  # Tags that are never closed nest without end.
        return title, content.get_text("\n", strip=True)
