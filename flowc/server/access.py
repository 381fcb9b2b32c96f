"""Who may ask: the token, and the Host and Origin that a request names."""

import os
import re
import secrets
from collections.abc import Iterable
from ipaddress import ip_address
from typing import Final

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope

from flowc.engine.errors import Refused

_PUBLIC: Final = re.compile(r"/|/health|/openapi\.json|/favicon\.ico|/static/.*")
_AUTHORITY: Final = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")


def chosen_token(given: str | None) -> str:
    return (given or os.environ.get("FLOWC_TOKEN", "")).strip()


def token_for(given: str | None) -> str:
    """The one given, else `FLOWC_TOKEN`, else a new one."""
    token = chosen_token(given) or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[!-~]+", token):
        raise Refused("a token is made of printable ASCII characters, with no spaces")
    return token


class Access:
    def __init__(self, token: str, hosts: Iterable[str], read_only: bool) -> None:
        self._token, self._read_only = token.encode(), read_only
        self._names = {_host_in(host) or host for host in map(str.lower, hosts)}

    def check(self, scope: Scope) -> None:
        """Raises `HTTPException`. A path needs the token unless it is known to be public."""
        headers = Headers(scope=scope)
        authority = headers.get("host", "").lower()
        if not self._is_ours(_host_in(authority)):
            raise HTTPException(403, "this server does not answer to that Host; see --allow-host")
        if "origin" in headers:
            origin = headers["origin"].lower().partition("://")[2]
            if origin != authority and _host_in(origin) not in self._names:
                raise HTTPException(403, "requests from another Origin are not allowed")
        if _PUBLIC.fullmatch(scope["path"].removeprefix(scope.get("root_path", "")) or "/"):
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_known = secrets.compare_digest(token.strip().encode("latin-1"), self._token)
        if not (is_known and scheme.lower() == "bearer"):
            advice = "send the header `Authorization: Bearer TOKEN`, with this server's token"
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        if self._read_only and scope["method"] not in ("GET", "HEAD"):
            raise HTTPException(403, "this server only shows runs, and changes none")

    def _is_ours(self, host: str | None) -> bool:
        """A hostile page can point a name of its own at this server, but not an address."""
        try:
            ip_address(host or "")
        except ValueError:
            return host == "localhost" or host in self._names
        return True


def _host_in(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority)
    return (match["address"] or match["name"]) if match else None
