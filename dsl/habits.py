"""Habits from other languages, and how each is spelled here.

These are consulted only once parsing has failed, so none of them reserves a word.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from lark import Token

from flowc.dsl.codes import Code, Mistake
from flowc.dsl.impasse import Impasse
from flowc.dsl.keywords import RESERVED
from flowc.dsl.parse_tree import extent

_FLOW = "write `flow name(argument: str) -> str { ... }`"
_LOOP = "write `loop with max=10 { ... } until done`, or `for x in xs { ... }`"
_FAIL = 'write `fail "why"`, or `fail "why" with kind="OutOfStock"`'
_RECORD = "write `type Name { field: str }`"
_COMMENT = "a comment starts with `#` and runs to the end of the line"

_FIRST_WORDS = {
    word: advice
    for words, advice in {
        "while repeat": _LOOP,
        "foreach": "write `for x in xs { ... }`",
        "def fn func function workflow": _FLOW,
        "class struct interface": _RECORD,
        "enum": 'write `type Name = "a" | "b"`',
        "except rescue": "write `catch e { ... }`, and test `e.kind` inside it",
        "raise throw": _FAIL,
        "import": 'write `from module import name`, or `from "file.flow" import name`',
        "let var const val": "write `name = value`, with no keyword",
        "switch": 'write `match value { case "a" { ... } case _ { ... } }`',
        "elseif elsif": "write `elif`",
        "async await": "drop it: a call waits for its result; `parallel { ... }` overlaps calls",
        "del": "values are immutable; build a new one with a comprehension",
        "global nonlocal": "variables belong to their flow; pass arguments and return results",
    }.items()
    for word in words.split()
}

_SYMBOLS = {
    "&&": "write `and`",
    "||": "write `or`",
    "!": "write `not`",
    "===": "write `==`",
    "!==": "write `!=`",
    "=>": "a body goes in braces, as in `case 1 { ... }`; a key is written `lambda x: ...`",
    "/*": _COMMENT,
}

_BARE_HEADERS = frozenset({"try", "finally", "catch", "loop", "machine", "parallel", "do"})
_USED_AS_NAME = re.compile(r"\w+\s*(?:[-+*/%|&^]*=|[.,\[]|:\s*[^\s#])")


def recognise_habit(impasse: Impasse) -> Mistake | None:
    return next(_habits(impasse), None)


def _habits(impasse: Impasse) -> Iterator[Mistake]:
    """Each habit that fits, the surest first."""
    if impasse.slot is None:
        yield from _foreign_statements(impasse)
    yield from _foreign_operators(impasse)
    yield from _foreign_clauses(impasse)
    yield from _foreign_colons(impasse)
    yield from _foreign_collections(impasse)


def _foreign_statements(impasse: Impasse) -> Iterator[Mistake]:
    first = impasse.first
    line = impasse.line_from(first)
    if first in _FIRST_WORDS and not _USED_AS_NAME.match(line):
        yield _habit(first, f"there is no `{first}` statement", _FIRST_WORDS[first])
    if re.match(r"""test\s*["']""", line) and not impasse.at_top_level:
        advice = "move it to the top level of the file"
        yield Mistake(Code.MISPLACED, "a test cannot be nested", *extent(first), advice)
    if re.match(r"for\s*\(.*;", line):
        yield _habit(first, "`for` goes over a list", "write `for i in range(n) { ... }`")
    if re.match(r"from\s+\.", line):
        advice = "the file's folder is on the import path, so write `from module import name`"
        yield _habit(first, "there are no relative imports", advice)


def _foreign_operators(impasse: Impasse) -> Iterator[Mistake]:
    found, statement = impasse.found, impasse.statement
    line = impasse.line_from(found)
    if impasse.slot is not None and re.match(r"![rsa][:}]", line):
        advice = "drop it: a `str` goes in as it is, and anything else as JSON"
        yield _habit(found, f"a slot takes no `{line[:2]}`", advice)
    if found in _SYMBOLS:
        yield _habit(found, f"there is no `{found}`", _SYMBOLS[found])
    if slashes := _comment_slashes(impasse):
        yield _habit(slashes, "`//` divides; it does not start a comment", _COMMENT)
    if len(statement) > 1 and statement[-2] + statement[-1] in ("++", "--"):
        sign = statement[-1]
        name = statement[0] if len(statement) == 3 and statement[0].type == "NAME" else "x"
        start, end = extent(statement[-2])[0], extent(sign)[1]
        advice = f"write `{name} {sign}= 1`"
        yield Mistake(Code.FOREIGN_SYNTAX, f"there is no `{sign * 2}`", start, end, advice)
    if found == "=" and impasse.previous == ":":
        yield _habit(statement[-1], "there is no `:=`", "assign with `=`, in its own statement")
    in_condition = impasse.first in ("if", "assert") or "UNTIL" in (t.type for t in statement)
    if found == "=" and in_condition and not impasse.wants_expression:
        yield _habit(found, "`=` assigns; it does not compare", "write `==`")
    if impasse.previous == "await":
        yield _habit(statement[-1], "there is no `await`", _FIRST_WORDS["await"])


def _comment_slashes(impasse: Impasse) -> Token | None:
    if impasse.found == "//":
        return impasse.found
    # In `x = 1 // the count`, the comment's first word passes for a divisor.
    is_prose = impasse.found.type in ("NAME", "RESERVED", "STRING", "NUMBER")
    if is_prose or (impasse.found == ":" and "_END" in impasse.expected):
        line_start = impasse.text.rfind("\n", 0, extent(impasse.found)[0])
        for slashes, word in pairwise(impasse.statement):
            if slashes == "//" and word.type == "NAME" and extent(slashes)[0] > line_start:
                return slashes
    return None


def _foreign_clauses(impasse: Impasse) -> Iterator[Mistake]:
    found, statement = impasse.found, impasse.statement
    if impasse.previous == "else" and found == "if":
        start, end = extent(statement[-1])[0], extent(found)[1]
        yield Mistake(Code.FOREIGN_SYNTAX, "there is no `else if`", start, end, "write `elif`")
    if impasse.first == "case" and "if" in statement and found == "{":
        guard = statement[statement.index("if")]
        yield _habit(guard, "a `case` takes no guard", "put the `if` inside the case's block")
    if impasse.first == "for" and found == "with":
        advice = "`ys = map x in xs with limit=4 { ... }` runs items concurrently"
        yield _habit(found, "`for` takes no options", advice)
    if impasse.first == "type" and impasse.at_top_level and found == "with":
        advice = "put them on a field: `type Name { field: float with min=0 }`"
        yield _habit(found, "an alias takes no options", advice)
    if found == "default" and "CASE" in impasse.expected:
        yield _habit(found, "there is no `default`", "write `case _ { ... }`")
    if "_OPEN" in impasse.expected and found in ("(", "as", ",") and "catch" in statement[-2:]:
        yield _habit(found, "`catch` takes one bare name at most", _FIRST_WORDS["except"])


def _foreign_colons(impasse: Impasse) -> Iterator[Mistake]:
    found, previous, statement = impasse.found, impasse.previous, impasse.statement
    braces = "a block goes in braces, not after a colon"
    if len(statement) == 2 and previous == ":" and impasse.first in _BARE_HEADERS:
        yield _habit(statement[1], braces, f"write `{impasse.first} {{ ... }}`")
    if found != ":":
        return
    in_signature = impasse.at_top_level and previous == ")"
    if in_signature and re.match(r": *\w.*\{", impasse.line_from(found)):
        yield _habit(found, "the type of a result follows an arrow", "write `-> T`")
    if "_OPEN" in impasse.expected:
        yield _habit(found, braces, "replace the `:` with `{`, and end the block with `}`")
    if "EQUAL" in impasse.expected and len(statement) == 1:
        advice = f"write `{previous} = ...`; for a record, {_RECORD}"
        yield _habit(found, "a property is set with `=`", advice)
    if "EQUAL" in impasse.expected and previous.isidentifier():
        yield _habit(found, "a value is given with `=`, not `:`", f"write `{previous}=...`")


def _foreign_collections(impasse: Impasse) -> Iterator[Mistake]:
    found = impasse.found
    if found == "*" and impasse.previous == "import":
        yield _habit(found, "there is no `import *`", "list the names: `from module import a, b`")
    if found in ("*", "**") and impasse.previous in ("", "(", "[", "{", ",", "=", "lambda"):
        advice = "name each argument or target; only `[*xs, y]` and `{**d, key: value}` unpack"
        yield _habit(found, f"there is no unpacking with `{found}` here", advice)
    names_a_type = impasse.previous[:1].isupper() and impasse.previous not in RESERVED
    if found == "{" and names_a_type and "_END" in impasse.expected:
        advice = f"write `{impasse.previous}(field=value)`"
        yield _habit(found, "a record is built by calling its type", advice)
    if impasse.bracket == "{" and "COLON" in impasse.expected and found in (",", "}", "for"):
        advice = 'write a list, `[a, b]`; a dict needs a value for each key, `{"a": 1}`'
        yield _habit(found, "there are no sets", advice)


def _habit(token: Token, message: str, advice: str) -> Mistake:
    return Mistake(Code.FOREIGN_SYNTAX, message, *extent(token), advice)
