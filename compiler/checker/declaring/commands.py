"""The properties of a `command` tool."""

import posixpath
import re
import shlex
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.declaring.services import CAPS, Properties
from flowc.compiler.checker.rules import DEFERRED, Rule
from flowc.compiler.ir.expressions import Const, Expr, ListOf, Template
from flowc.compiler.ir.services import Command
from flowc.compiler.ir.spelling import spell
from flowc.compiler.ir.types import INT, ListType

_EXIT_CODES: Final = {"exit_codes": Rule(ListType(item=INT), constant=True)}
PROPERTIES: Final = dict.fromkeys(["command", "stdin", "env", "cwd"], DEFERRED) | _EXIT_CODES | CAPS

_SHELLS: Final = ("sh", "ash", "bash", "dash", "fish", "ksh", "zsh")


def command(properties: Properties, file: str) -> Command | None:
    words, stdin = words_of(properties), properties.public("stdin")
    env, cwd = properties.environment(), properties.folder(file)
    rest = properties.constants(_EXIT_CODES) | properties.caps()
    if any(name == "PATH" and not isinstance(value, Const) for name, value in env):
        message = "an argument cannot choose the program, which `PATH` would let it"
        properties.cx.error(Code.BAD_TEMPLATE, properties.span("env"), message)
    properties.warn_of_unread("command")
    if not words:
        return None
    program, arguments = words
    return Command(program=program, arguments=arguments, stdin=stdin, env=env, cwd=cwd, **rest)


def words_of(properties: Properties) -> tuple[str, tuple[Expr, ...]] | None:
    """The program and its arguments."""

    def refuse(message: str, help: str) -> None:
        properties.cx.error(Code.BAD_TEMPLATE, properties.span("command"), message, help)

    match written := properties.public("command"):
        case None:
            return None
        case Const(value=list(values)):
            words: list[Expr] = [Const(value=value) for value in values]
        case ListOf(items=items):
            words = [_word(properties, item) for item in items]
        case _:
            message = "`command` is a list of a program and its arguments; no shell reads it"
            refuse(message, f"write `command = {_as_list(written)}`")
            return None
    match words:
        case [Const(value=str(program)), *arguments] if program:
            if not (found := _injection(words)):
                return program, tuple(arguments)
            refuse(*found)
        case _:
            message = "`command` starts with a program, which an argument cannot choose"
            refuse(message, "write it out, or use a constant")
    return None


def _word(properties: Properties, item: Expr) -> Expr:
    """A template stays one, so that it gives exactly one argument."""
    word = properties.value(item, "command")
    is_whole = isinstance(word, Const | Template) or not isinstance(item, Template)
    return word if is_whole else Template(parts=(word,))


def _injection(words: list[Expr]) -> tuple[str, str] | None:
    """A place where a value would be read as an option or as a script."""
    texts = [str(word.value) if isinstance(word, Const) else None for word in words]
    if _scripts_a_shell(texts):
        help = """pass it after the script: `["sh", "-c", 'wc -l "$1"', "sh", path]`"""
        return "a shell would run this value as a script", help
    for word in words[: texts.index("--") if "--" in texts else None]:
        if isinstance(word, Template) and word.parts[0] in ("-", "--"):
            return "a value cannot name an option", 'write the option out: `"--lines={count}"`'
    return None


def _scripts_a_shell(texts: list[str | None]) -> bool:
    """Whether a value, which is `None` here, is the first word after a `-c` and other options."""
    has_shell = wants_script = is_named_option = False
    for text in texts:
        if text is None and wants_script:
            return True
        if text and has_shell and text.startswith(("-", "+")):
            wants_script |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", text))
            is_named_option = bool(re.fullmatch(r"[-+][a-zA-Z]*[oO]", text))
        elif is_named_option:  # As in `-o pipefail`.
            is_named_option = False
        else:
            has_shell |= posixpath.basename(text or "") in _SHELLS
            wants_script = False
    return False


def _as_list(written: Expr) -> str:
    text = spell(written)
    try:
        is_text = isinstance(written, Template) or text.startswith('"')
        words = shlex.split(text[1:-1].replace('\\"', '"')) if is_text else []
    except ValueError:
        words = []
    return "[" + ", ".join(f'"{word}"' for word in words or ["git", "show", "{commit}"]) + "]"
