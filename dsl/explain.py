"""From the point where parsing stopped to the mistake that a person would say was made."""

import difflib
import re

from flowc.dsl.brackets import CLOSERS, unclosed_opener
from flowc.dsl.characters import is_stray, stray
from flowc.dsl.codes import Code, Mistake
from flowc.dsl.grammar import grammar
from flowc.dsl.habits import recognise_habit
from flowc.dsl.impasse import Impasse
from flowc.dsl.keywords import RESERVED, is_label
from flowc.dsl.parse_tree import extent
from flowc.dsl.strings import LITERAL_BRACE, unclosed_slot

_DECLARATION = re.compile(
    r"(?:flow|tool|type|agent|model|memory|guardrail|mcp|policy|schedule) +\w+ *[({=]"
    r"|from +\S+ +import\b"
)
_STATEMENT = re.compile(
    r"(?:if|for|match|loop|machine|parallel|do|try|return|yield|fail|assert)\b(?! *[=:])"
    r"|\w+ *(?:[(.]|[-+*/|]=)"
)
_STATEMENT_WORDS = (
    *("return", "yield", "fail", "assert", "goto", "match", "loop", "machine", "parallel"),
    *("for", "try", "catch", "finally", "until", "elif", "else"),
)
_HOMES = {
    "elif": "follow the block of an `if`",
    "else": "follow the block of an `if`",
    "catch": "follow the block of a `try`, and only once; test `e.kind` to tell errors apart",
    "finally": "follow the block of a `try` or of its `catch`",
    "until": "follow the block of a `loop`",
    "case": "stand directly inside a `match`",
    "state": "stand directly inside a `machine`",
    "with": "follow its statement on the same line; a line may break after an option's comma",
    "map": "follow `=`, `return` or `yield`, as in `ys = map x in xs { yield f(x) }`",
    "reduce": "follow `=`, `return` or `yield`, as in `y = reduce group in xs with size=2 { ... }`",
    "race": "follow `=`, `return` or `yield`, as in `y = race { f(); g() }`",
}
_DESCRIPTIONS = {
    "NAME": "a name",
    "RESERVED": "a name",
    "STRING": "a string",
    "_OPEN": "`{`",
    "_CLOSE": "`}`",
    "_OPTION_COMMA": "`,`",
    "_END": "the end of the line",
    "$END": "`}`",  # only a slot can be cut short of it
}
# After an operand any operator could follow, and listing them all helps nobody.
_WORTH_LISTING_AFTER_OPERAND = frozenset(
    {"COMMA", "COLON", "ELSE", "RPAR", "RSQB", "RBRACE", "_OPEN", "_END", "$END"}
)


def explain(impasse: Impasse) -> Mistake:
    found = impasse.found
    if impasse.slot is not None:
        return _in_slot(impasse, impasse.slot)
    if found.type == "SYMBOL" and is_stray(found):
        return stray(found, extent(found)[0])
    return (
        recognise_habit(impasse)
        or _unclosed(impasse)
        or _reserved(impasse)
        or _misplaced(impasse)
        or Mistake(Code.UNEXPECTED, _mismatch(impasse), *extent(found), _advice(impasse))
    )


def _in_slot(impasse: Impasse, opener: int) -> Mistake:
    if "}" not in impasse.line_from(impasse.found):
        return unclosed_slot(opener)
    return recognise_habit(impasse) or Mistake(
        Code.BAD_SLOT, _mismatch(impasse), *extent(impasse.found), LITERAL_BRACE
    )


def _unclosed(impasse: Impasse) -> Mistake | None:
    text, found = impasse.text, impasse.found
    opener, at = unclosed_opener(text), extent(found)[0]
    if opener is None or opener > at:
        return None
    # The bracket is to blame only if the parser ran on for want of its closer.
    if impasse.bracket:
        ran_on = found in ("", ")", "]", "}", "{", ";") or "\n" in text[opener:at]
    else:
        ran_on = not found or bool(_DECLARATION.match(impasse.line_from(impasse.first)))
    if not ran_on:
        return None
    message = f"this `{text[opener]}` is never closed"
    advice = f"add the missing `{CLOSERS[text[opener]]}`"
    return Mistake(Code.UNCLOSED_BRACKET, message, opener, opener + 1, advice)


def _reserved(impasse: Impasse) -> Mistake | None:
    found, expected = impasse.found, impasse.expected
    if found == "=" and len(impasse.statement) == 1:
        word = impasse.first
    elif "NAME" in expected and (not impasse.wants_expression or _is_setting(impasse)):
        word = found
    else:
        return None
    if word not in RESERVED or "FLOW" in expected:
        return None
    message = f"`{word}` is reserved, and cannot be used as a name here"
    return Mistake(Code.RESERVED_WORD, message, *extent(word), f"choose another, like `{word}_`")


def _misplaced(impasse: Impasse) -> Mistake | None:
    first, statement = impasse.first, impasse.statement
    line = impasse.line_from(first)
    at_top = impasse.at_top_level
    if at_top and _STATEMENT.match(line):
        advice = "move it into `flow main() { ... }`"
        return Mistake(Code.MISPLACED, "a statement must be inside a flow", *extent(first), advice)
    if not at_top and len(statement) <= 1 and _DECLARATION.match(line):
        advice = "move it to the top level of the file"
        return Mistake(Code.MISPLACED, "a declaration cannot be nested", *extent(first), advice)
    starts_clause = impasse.found.type in ("NAME", "STRING", "NUMBER", "_OPEN")
    if not statement and first in ("elif", "else", "with"):
        word = first
    elif starts_clause and impasse.previous in _HOMES and statement[-1].type == "NAME":
        word = statement[-1]
    else:
        return None
    advice = f"`{word}` must {_HOMES[word]}"
    return Mistake(Code.MISPLACED, f"`{word}` is out of place", *extent(word), advice)


def _mismatch(impasse: Impasse) -> str:
    return f"expected {_describe_expected(impasse)}, found {_describe_found(impasse)}"


def _describe_expected(impasse: Impasse) -> str:
    expected = impasse.expected
    for terminal, description in (
        ("FLOW", "a declaration"),
        ("RETURN", "a statement"),
        ("NUMBER", "an expression"),
    ):
        if terminal in expected:
            return description
    if "PLUS" in expected or "_END" in expected:
        needs_value = "_END" not in expected and not impasse.bracket and "EQUAL" in expected
        expected = frozenset({"EQUAL"}) if needs_value else expected & _WORTH_LISTING_AFTER_OPERAND
        if expected & {"_END", "_OPEN", "$END"}:
            expected -= {"COMMA", "COLON"}
    descriptions = sorted({_DESCRIPTIONS.get(name) or _spelling(name) for name in expected})
    *others, last = descriptions or ["an operator"]
    return f"{', '.join(others)} or {last}" if others else last


def _spelling(terminal: str) -> str:
    return f"`{grammar().get_terminal(terminal).pattern.value}`"


def _describe_found(impasse: Impasse) -> str:
    found = impasse.found
    if found.type == "STRING":
        return "a string"
    if not found.strip():
        at_end = not impasse.text[extent(found)[0] :].strip()
        return "the end of the file" if at_end and found != "\n" else "the end of the line"
    return f"`{found}`" if len(found) <= 40 else f"`{found[:40]}...`"


def _advice(impasse: Impasse) -> str | None:
    found, expected, previous = impasse.found, impasse.expected, impasse.previous
    continues_line = not previous and found in (".", "|", "*", "/", "and", "or")
    if continues_line or (found == "\n" and impasse.wants_expression):
        return "a newline ends the statement; to go on, put the expression in parentheses"
    if found in (")", "]", "}") and not impasse.bracket and "_CLOSE" not in expected:
        is_surplus = found != "}" or not previous
        return f"this `{found}` closes nothing" if is_surplus else None
    if "FLOW" in expected:
        return "a file holds imports, constants, types, tools, agents, flows and tests"
    if expected == {"COLON"}:
        return f"a field or a parameter needs a type, as in `{previous}: str`"
    if expected == {"LPAR"}:
        return f"the parameters come next, even if there are none: `{previous}()`"
    if impasse.at_top_level and found == "(" and expected == {"_OPEN"}:
        return "only a `flow` or a `tool` takes parameters"
    if "ELSE" in expected and "_END" not in expected:
        return "a choice has both sides: `a if condition else b`"
    if {"WITH", "_OPEN"} <= expected and (found == "=" or _is_setting(impasse)):
        return "options follow `with`, as in `with max=3`"
    if "_OPTION_COMMA" in expected and _is_setting(impasse):
        return "put a comma between options"
    if "WITH" in expected and _is_setting(impasse):
        return "put `with` before options, and a newline or `;` between statements"
    if found == "=" and "_END" in expected and "=" in impasse.statement:
        return "make one assignment a statement; to compare, write `==`"
    if impasse.statement[1:2] == (":",) and "EQUAL" in expected and found in ("\n", ";", "}"):
        return f"an annotation comes with a value: `{impasse.first}: T = ...`"
    if len(impasse.statement) == 1 and previous not in _STATEMENT_WORDS:
        for word in difflib.get_close_matches(previous, _STATEMENT_WORDS, n=1, cutoff=0.7):
            return f"did you mean `{word}`?"
    if impasse.bracket and "COMMA" in expected and found.type in ("NAME", "NUMBER", "STRING"):
        return "a comma may be missing before this"
    return None


def _is_setting(impasse: Impasse) -> bool:
    """Whether the parser stopped at `word =`."""
    return impasse.found.isidentifier() and is_label(impasse.text, extent(impasse.found)[1])
