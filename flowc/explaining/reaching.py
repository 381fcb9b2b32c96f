"""The tools, models, secrets, hosts, people and other runs that a flow can reach."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple, TypeAlias
from urllib.parse import urlsplit

from flowc.compiler.analysis.bounds.models import COMPUTED, OF_THE_RUN
from flowc.compiler.analysis.reach import Sighting, sightings
from flowc.compiler.ir.effects import (
    MODEL_EFFECT,
    RECALL_EFFECT,
    REMEMBER_EFFECT,
    RESTART_EFFECT,
    SEARCH_EFFECT,
    START_EFFECT,
)
from flowc.compiler.ir.expressions import Conditional, Const, DictOf, Expr
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.module import Module, Tool
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Effect, Position, Wait
from flowc.compiler.ir.walk import nodes
from flowc.stdlib.models.chains import line_of
from flowc.stdlib.models.presets import PROVIDERS
from flowc.stdlib.retrieval.embedders import is_local

Kind: TypeAlias = Literal["tool", "model", "secret", "host"]
KINDS: Final[tuple[Kind, ...]] = ("tool", "model", "secret", "host")

ANY_HOST: Final = "any host"
UNKNOWN: Final = "unknown"
_VARIABLE: Final = re.compile(r"[A-Z_][A-Z0-9_]*")
_STARTS: Final = {START_EFFECT: "start", RESTART_EFFECT: "restart"}

_STANDARD_HOSTS: Final = {
    **dict.fromkeys(("http_request", "scrape_page", "web_search"), (ANY_HOST,)),
    **dict.fromkeys(("calculator", "date_time", "json_path"), ()),
    **dict.fromkeys(("list_files", "read_file", "write_file"), ()),
}
_STANDARD_SECRETS: Final = {"web_search": ("FLOWC_STD_SEARCH_KEY",)}


class Route(NamedTuple):
    chain: tuple[str, ...]
    """The flows and agents that lead there."""
    through: str | None
    """The tool, model, index or memory that uses a secret or a host."""
    position: Position | None


class Asking(NamedTuple):
    kind: str
    callee: str | None
    chain: tuple[str, ...]
    position: Position | None
    always: bool


class Starting(NamedTuple):
    kind: str
    """`start` or `restart`."""
    flow: str
    chain: tuple[str, ...]
    position: Position | None


class _Use(NamedTuple):
    kind: Kind
    name: str
    through: str | None = None


@dataclass
class Reach:
    routes: dict[Kind, dict[str, list[Route]]] = field(
        default_factory=lambda: {kind: {} for kind in KINDS}
    )
    """For each thing, one route for each flow or agent that uses it itself."""
    questions: list[Asking] = field(default_factory=list)
    starts: list[Starting] = field(default_factory=list)


def reach_of(module: Module, flow: str, model: str | None, environ: Mapping[str, str]) -> Reach:
    """Of `environ`, only the addresses of models are read."""
    reach, questions = Reach(), dict[object, Asking]()
    for seen in sightings(module, flow, MODEL_CELL):
        if isinstance(seen.state, Wait):
            if seen.state.until == "answer":
                key = (id(seen.state), seen.chain[-1:])
                if seen.is_certain or key not in questions:
                    questions[key] = _asking(seen.state, seen)
            continue
        match seen.state.function, seen.state.arguments:
            case str(name), DictOf(entries=[(_, Const(value=started)), *_]) if name in _STARTS:
                starting = Starting(_STARTS[name], started, seen.chain, seen.position)
                if not any(it._replace(chain=seen.chain) == starting for it in reach.starts):
                    reach.starts.append(starting)
        for kind, name, through in _uses(module, seen.state, seen.lent, model, environ):
            routes = reach.routes[kind].setdefault(name, [])
            if not any((r.chain[-1:], r.through) == (seen.chain[-1:], through) for r in routes):
                routes.append(Route(seen.chain, through, seen.position))
    in_order = sorted(questions.values(), key=lambda it: it.position.line if it.position else 0)
    reach.questions = list(dict.fromkeys(in_order))
    return reach


def _asking(wait: Wait, seen: Sighting) -> Asking:
    match wait.question, wait.subject:
        case "call" | "once", DictOf(entries=[(Const(value="callee"), Const(value=callee)), *_]):
            pass
        case _:
            callee = None
    return Asking(wait.question or "input", callee, seen.chain, seen.position, seen.is_certain)


def _uses(
    module: Module,
    effect: Effect,
    lent: Expr | None,
    default: str | None,
    environ: Mapping[str, str],
) -> Iterator[_Use]:
    if tool := module.tools.get(effect.function):
        yield from _of_tool(effect.function, tool)
    elif effect.function == MODEL_EFFECT:
        for model in _candidates(lent, default):
            yield from _of_model(model, default, environ)
    elif effect.function in (SEARCH_EFFECT, RECALL_EFFECT, REMEMBER_EFFECT):
        constants = (node.value for node in nodes(effect.arguments) if isinstance(node, Const))
        for spec in constants:
            if isinstance(spec, dict) and "name" in spec:
                if effect.function == SEARCH_EFFECT:
                    yield _Use("tool", spec["name"])
                yield from _of_index(spec, environ)


def _of_tool(name: str, tool: Tool) -> Iterator[_Use]:
    home, _, function = (tool.python or "").partition(":")
    standard = function if home.startswith("flowc.stdlib.") else ""
    address = tool.http.origin if tool.http else tool.mcp.server.url if tool.mcp else None
    hosts = (_host(address),) if address else _STANDARD_HOSTS.get(standard, (UNKNOWN,))
    secrets = (*tool.credentials, *_STANDARD_SECRETS.get(standard, ()))
    yield _Use("tool", name)
    yield from (_Use("secret", secret, name) for secret in secrets)
    yield from (_Use("host", host, name) for host in hosts)


def _candidates(lent: Expr | None, default: str | None) -> list[Json]:
    match lent:
        case None | Const(value=None):
            return [default or OF_THE_RUN]
        case Const():
            return line_of(lent.value)
        case Conditional():
            return _candidates(lent.then, default) + _candidates(lent.otherwise, default)
    return [COMPUTED]


def _of_model(model: Json, default: str | None, environ: Mapping[str, str]) -> Iterator[_Use]:
    settings = model if isinstance(model, dict) else {"name": model}
    name = str(settings.get("name") or default or OF_THE_RUN).strip()
    name = "a model whose name is a URL" if "://" in name else name
    address, variable = settings.get("base_url"), settings.get("api_key_env")
    keys = [_variable(variable)] if variable else []
    if provider := PROVIDERS.get(name.partition("/")[0]):
        if not address:
            address = environ.get(provider.url_variable, "").strip() or provider.default_url
            keys = keys or [*provider.key_variables]
        try:
            address = address and provider.complete_url(str(address).strip(), environ)
        except ValueError:
            address = None
    elif not (address or is_local(name)):
        keys = keys or [UNKNOWN]
    yield _Use("model", name)
    yield from (_Use("secret", key, name) for key in keys)
    yield _Use("host", _host(str(address or "")), name)


def _of_index(spec: dict[str, Json], environ: Mapping[str, str]) -> Iterator[_Use]:
    # A local embedder's host comes out unknown: fastembed chooses where to download it from.
    if embedder := spec.get("embedder"):
        yield from _of_model(embedder, None, environ)
    if spec.get("qdrant") not in (None, "local"):
        yield _Use("host", _host(spec["qdrant"]), spec["name"])
    if variable := spec.get("qdrant_key_env"):
        yield _Use("secret", _variable(variable), spec["name"])


def _variable(name: Json) -> str:
    """What is not a variable's name may be the key itself."""
    return name if _VARIABLE.fullmatch(str(name)) else UNKNOWN


def _host(address: str) -> str:
    try:
        url = urlsplit(address)
        port = f":{url.port}" if url.port else ""
    except ValueError:
        return UNKNOWN
    # An `@` past the host means that a password has cut it short, and stands in its place.
    if not url.hostname or "@" in url.path + url.query + url.fragment:
        return UNKNOWN
    return (f"[{url.hostname}]" if ":" in url.hostname else url.hostname) + port
