"""The optional dependencies, and the one way to say that one is missing.

It imports nothing of flowc, so that every layer may use it.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Final

_MODULES: Final = {
    "embeddings": ("fastembed",),
    "lsp": ("pygls",),
    "mcp": ("mcp",),
    "metrics": ("prometheus_client",),
    "otel": ("opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http.trace_exporter"),
    "postgres": ("psycopg",),
    "prices": ("genai_prices",),
    "pydantic-ai": ("pydantic_ai",),
    "qdrant": ("qdrant_client",),
    "schedules": ("cronsim",),
    "schemas": ("jsonschema",),
    "server": ("fastapi", "uvicorn", "sse_starlette"),
    "std": ("bs4", "markdownify", "jsonpath"),
    "svg": ("pygraphviz",),
    "temporal": ("temporalio",),
    "vectors": ("numpy",),
}


def has(extra: str) -> bool:
    try:
        return all(map(find_spec, _MODULES[extra]))
    except ModuleNotFoundError:  # The parent of a dotted name.
        return False


def install(extra: str) -> str:
    return f"pip install 'flowc[{extra}]'"


def require(extra: str, subject: str, error: Callable[[str], Exception]) -> None:
    """Raise `error`, saying what to install, unless the extra that `subject` needs is here."""
    if not has(extra):
        raise error(f"{subject} needs an extra: {install(extra)}")
