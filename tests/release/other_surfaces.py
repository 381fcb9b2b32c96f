"""What is public outside Python, one fact to a line."""

import re
from pathlib import Path

import click

import flowc
from flowc.cli.app import app
from flowc.cli.shell import Exit
from flowc.compiler.checker import codes, rules
from flowc.compiler.checker.coordination import styles
from flowc.compiler.checker.declaring import callees, guardrails, indexes, memories, servers
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.values import library
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import ANY
from flowc.dsl import codes as syntax_codes
from flowc.dsl.keywords import RESERVED
from flowc.lsp import completing
from flowc.lsp.built_ins import BUILT_INS
from flowc.server import make_app
from flowc.stdlib.standard.settings import Settings
from flowc.telemetry import Metrics

ROOT = Path(__file__).parents[2]


def language():
    words = {
        "reserved word": RESERVED,
        "declaration": completing.DECLARATIONS.split(),
        "keyword": f"{completing.STATEMENTS} {completing.VALUES} {completing.CONNECTIVES}".split(),
        "built-in": BUILT_INS,
        **{f"{type_} method": table for type_, table in library.METHODS.items()},
        "type": annotations.BUILT_IN,
        **styles._choices(),
        "error kind": _error_kinds(),
    }
    for kind, names in words.items():
        yield from (f"{kind} {name}" for name in names)
    for owner, table in _tables().items():
        for name, rule in table.items():
            yield f"{owner} {name}" + ("" if rule.type == ANY else f": {spell_type(rule.type)}")


def _error_kinds():
    """Those that the source plainly raises, and those of the manual's table that it spells."""
    table = next(it for it in manual().split("\n\n") if "\n| `Rejected` |" in it)
    cells = " ".join(row.split("|")[1] for row in table.splitlines())
    spelled = set(_in_the_source(r"""["']([A-Z]\w+)["']"""))
    raised = set(_in_the_source(r"""(?:Fault\(\s*"|'kind': ')([A-Z]\w+)"""))
    return raised | (spelled & set(re.findall(r"`(\w+)`", cells)))


def manual():
    return "\n\n".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/**/*.md")))


def _tables():
    tables = {
        "step option": rules.STEP,
        "loop option": rules.CAP,
        "parallel option": rules.PARALLEL,
        "map option": rules.MAP,
        "reduce option": rules.REDUCE,
        "fail option": rules.FAIL,
        "field option": rules.FIELD,
        "agent call argument": rules.CALL_ARGUMENTS | rules.PAST,
        "agent property": rules.AGENT | rules.OFFERED | styles.properties(),
        "tool property": rules.TOOL | callees._OF_ANY_WAY,
        "model property": rules.MODEL,
        "policy property": rules.POLICY,
        "schedule property": rules.SCHEDULE,
        "guardrail property": guardrails.PROPERTIES,
        "index property": indexes._PROPERTIES,
        "memory property": memories._PROPERTIES,
        "mcp property": servers._PROPERTIES,
    }
    for chooser, named in styles._choices().items():
        for name, style in named.items():
            tables[f"{chooser} {name} property"] = style.properties
    return tables


def diagnostics():
    yield from (code.value for code in syntax_codes.Code)
    yield from (code.number for code in codes.Code)


def commands(command=app, name="flowc"):
    yield name
    if command is app:
        yield from (f"flowc exits with {status.value}: {status.name.lower()}" for status in Exit)
    arguments = [it for it in command.params if isinstance(it, click.Argument)]
    if arguments:
        yield " ".join([name, *map(_argument, arguments)])
    for option in command.params:
        if isinstance(option, click.Option):
            values = getattr(option.type, "choices", None) or ["" if option.is_flag else "VALUE"]
            for flag in (*option.opts, *option.secondary_opts):
                yield from (f"{name} {flag} {value}".strip() for value in values)
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def _argument(argument):
    word = argument.name.upper() + ("..." if argument.nargs == -1 else "")
    return word if argument.required else f"[{word}]"


def routes():
    """From the OpenAPI document, with references followed, since their names are FastAPI's."""
    with flowc.Engine(None) as engine:
        document = make_app(engine, token="a-token-for-the-listing", keep=False).openapi()
    schemas = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{path} {method.upper()}")
            for parameter in operation.get("parameters", ()):
                if parameter["in"] != "path":
                    yield f"{route} {parameter['in']} {parameter['name']}"
            bodies = {"takes": operation.get("requestBody"), "gives": operation["responses"]["200"]}
            for verb, body in bodies.items():
                for content in (body or {}).get("content", {}).values():
                    fields = _fields(content.get("schema", {}), schemas)
                    yield from (f"{route} {verb} {field}" for field in fields)
    yield from (f"an error gives {field}" for field in _fields(schemas["Problem"], schemas))


def _fields(schema, schemas, at=""):
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        others = {key: value for key, value in schemas.items() if key != name}
        yield from _fields(schemas.get(name, {}), others, at)
    for part in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from _fields(part, schemas, at)
    if items := schema.get("items"):
        yield from _fields(items, schemas, f"{at}[]")
    yield from (f"{at} = {value}" for value in schema.get("enum", ()))
    for name, part in schema.get("properties", {}).items():
        yield (field := f"{at}.{name}".removeprefix("."))
        yield from _fields(part, schemas, field)


def environment():
    yield from _in_the_source(r'"(FLOWC_[A-Z_]*[A-Z])"')
    yield from (f"FLOWC_STD_{name.upper()}" for name in Settings.__annotations__)


def metrics():
    from prometheus_client import CollectorRegistry

    registry = CollectorRegistry()
    with flowc.Engine(None) as engine:
        Metrics(engine, registry)
        yield from (f"{family.name} is a {family.type}" for family in registry.collect())


def _in_the_source(pattern):
    for folder in ("compiler", "dsl", "engine", "flowc", "stdlib"):
        for file in (ROOT / folder).rglob("*.py"):
            yield from re.findall(pattern, file.read_text(encoding="utf-8"))
