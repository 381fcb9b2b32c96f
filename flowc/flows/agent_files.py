"""Writes an agent file: whole or not at all, and with no secret in it."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from flowc.compiler.checker import saved_agent
from flowc.compiler.checker.declaring.agent_files import read_agents
from flowc.compiler.checker.declaring.python import Provided
from flowc.compiler.checker.declaring.saving import Unsavable
from flowc.compiler.ir.node import Json
from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError
from flowc.dsl.source import Source, require_text
from flowc.engine.errors import Refused
from flowc.flows.pipeline import MODULES

_SECRETS = {
    "a URL with a password": re.compile(r"://[^\s/:@]*+:[^\s/@]++@"),
    "a URL with a key": re.compile(r"(?i)[?&](?:\w*_)?(?:(?:api)?key|token|secret|password)=\w{8}"),
    "what looks like a key": re.compile(
        r"\b(?:sk-|gsk_|ghp_|github_pat_|xox[abp]-|AIza)(?=[\w-]{0,80}\d)[\w-]{20}"
        r"|\bAKIA[A-Z0-9]{16}\b|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
    ),
}
_SECRET_VARIABLE = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_SECRET = 12
"""Local servers are given keys such as `ollama`, which any text may hold."""


def document_of(
    name: str, file: syntax.File, folder: Path, provided: Provided | None = None
) -> tuple[dict[str, Json], set[str]]:
    """The JSON of an agent that `file` declares or imports, and all the names in it."""
    try:
        return saved_agent(name, file, folder=folder, modules=MODULES, provided=provided)
    except Unsavable as reason:
        raise Refused(f"cannot save `{name}`: {reason}") from None


def write(document: dict[str, Json], path: Path) -> None:
    """Raises `Refused`, and leaves the path as it was, unless the file could be loaded again."""
    name = next(iter(document["agents"]))
    if path.suffix != ".json":
        raise Refused(f"the name of an agent file ends in .json, unlike {path}")
    for owner, properties in document["agents"].items():
        for key, value in properties.items():
            if secret := next(_secrets_in(value), None):
                raise Refused(f"cannot save `{name}`: the `{key}` of `{owner}` holds {secret}")
    source = Source(str(path), json.dumps(document, indent=2, ensure_ascii=False) + "\n")
    try:
        require_text(source)
        read_agents(source)
    except CompileError as error:
        raise Refused(f"cannot save `{name}`: {error.diagnostics[0].message}") from None
    try:
        _replace(path.resolve(), source.text.encode())
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror}") from error


def _secrets_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _secrets_in(part)
    elif isinstance(value, str):
        for variable, secret in os.environ.items():
            is_secret = len(secret) >= _SHORTEST_SECRET and _SECRET_VARIABLE.search(variable)
            if is_secret and secret in value:
                yield f"the value of {variable}"
        yield from (kind for kind, pattern in _SECRETS.items() if pattern.search(value))


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
