"""Web search, through the service that the host has chosen."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

from flowc.compiler.redaction import Redactor
from flowc.engine.effects import Context
from flowc.stdlib.standard.limits import time_limit
from flowc.stdlib.standard.settings import NotConfigured, how_to_set, marked, setting

MOST_RESULTS = 20
_MOST_REPLY_BYTES = 2_000_000
_LONGEST_FIELD = 2000


class SearchResult(TypedDict):
    title: str
    url: str
    snippet: str


class _Query(NamedTuple):
    parameters: dict[str, str] | None = None
    body: dict[str, Any] | None = None
    bearer: str | None = None


class _Service(NamedTuple):
    url: str | None
    credential: str | None
    ask: Callable[[str, int, str], _Query]
    results: str
    fields: tuple[str, str, str]
    """Its names for the title, the URL and the snippet."""


_SERVICES = {
    "tavily": _Service(
        "https://api.tavily.com",
        "TAVILY_API_KEY",
        lambda query, count, key: _Query(body={"query": query, "max_results": count}, bearer=key),
        "results",
        ("title", "url", "content"),
    ),
    "serpapi": _Service(
        "https://serpapi.com",
        "SERPAPI_API_KEY",
        lambda query, _, key: _Query({"engine": "google", "q": query, "api_key": key}),
        "organic_results",
        ("title", "link", "snippet"),
    ),
    "searxng": _Service(
        None,
        None,
        lambda query, *_: _Query({"q": query, "format": "json"}),
        "results",
        ("title", "url", "content"),
    ),
}


@marked(untrusted=True)
async def web_search(
    query: str, max_results: int = 5, *, context: Context | None = None
) -> list[SearchResult]:
    """Search the web. It gives at most 20 results, best first."""
    if not 1 <= max_results <= MOST_RESULTS:
        raise ValueError(f"`max_results` must be from 1 to {MOST_RESULTS}")
    if not (name := setting("search")):
        choices = ", ".join(_SERVICES)
        raise NotConfigured(f"no search service is chosen ({choices}); {how_to_set('search')}")
    service = _SERVICES[name]
    if not (url := setting("search_url") or service.url):
        raise NotConfigured(f"{name} needs its address; {how_to_set('search_url')}")
    lent = context.credentials.get(service.credential or "") if context else None
    key = (lent or setting("search_key") or "").strip()
    if service.credential and not (key and key.isascii() and key.isprintable()):
        raise NotConfigured(f"{name} needs a valid key; {how_to_set('search_key')}")
    hide = Redactor([key] if key else ())
    text = await _reply(name, url, service.ask(query, max_results, key), hide)
    try:
        found = json.loads(text).get(service.results, [])[:max_results]
        rows = [
            [_shown(str(it.get(field) or ""), hide) for field in service.fields] for it in found
        ]
    except (ValueError, TypeError, AttributeError, KeyError):
        rows = None  # Raised below, so that the error does not hold on to the reply.
    if rows is None:
        raise ValueError(f"{name} did not answer with search results: {_shown(text, hide)}")
    return [SearchResult(title=title, url=link, snippet=snippet) for title, link, snippet in rows]


async def _reply(name: str, base: str, query: _Query, hide: Redactor) -> str:
    import httpx

    from flowc.stdlib.standard.fetching import fetch

    url = httpx.URL(f"{base.rstrip('/')}/search", params=query.parameters)
    headers = {"authorization": f"Bearer {query.bearer}"} if query.bearer else {}
    method, body = "GET", b""
    if query.body:
        method, body = "POST", json.dumps(query.body).encode()
        headers["content-type"] = "application/json"
    # The host chose this address, so it may be private. No redirect takes the key elsewhere.
    allowed, broken = [url.raw_host.decode()], None
    try:
        async with time_limit("the search"):
            fetched = await fetch(method, url, headers, body, allowed, _MOST_REPLY_BYTES)
    except httpx.TransportError as error:  # It may quote what the server said.
        broken = _shown(f"{type(error).__name__}: {error}", hide)
    if broken:
        raise ConnectionError(f"{name} could not be reached: {broken}")
    if not fetched.response.is_success:
        status, said = fetched.response.status_code, _shown(fetched.text(), hide)
        if (name, status) == ("searxng", 403):
            said = "add `json` to `search.formats` in its settings.yml"
        elif fetched.response.has_redirect_location:
            said = "a redirect, which is not followed; `search_url` must be the final address"
        raise fetched.failure(f"{name} answered {status}: {said}")
    return fetched.text()


def _shown(text: str, hide: Redactor) -> str:
    text = hide.text(text)
    return text if len(text) <= _LONGEST_FIELD else f"{text[:_LONGEST_FIELD]} [cut]"
