"""A Pygments lexer for `.flow`. It colours half-written text too, so it does not use the parser.

Most keywords are plain names outside their own place, and are told by what surrounds them.
`editors/vscode/syntaxes` has the same rules as a TextMate grammar.
"""

from typing import Any

from pygments.lexer import RegexLexer, bygroups, include
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    Punctuation,
    String,
    Whitespace,
)

_NAME = r"(?:[A-Za-z_]|[^\x00-\x7f])(?:\w|[^\x00-\x7f])*"
_STARTS = r"(?:^|(?<=[{};]))([ \t]*)"
_NOT_A_VARIABLE = r"(?![ \t]*(?:(?:\*\*|//|<<|>>|[-+*/%|&^])?=|[:,)\]]|\.(?![0-9]))|[(\[])"
_NOT_A_LABEL = r"(?![ \t]*=(?!=))"
_STATEMENTS = (
    "match|case|loop|until|machine|state|parallel|do|try|catch|finally"
    "|fail|return|yield|assert|goto|break|continue|pass"
)
_SLOT = r"""\{(?:(?![\s{}\\"'])|(?=(["'])(?:\\.|(?!\1)[^\\\n])*+\1(?:\.\w+\(| +(?:if|in|\*) )))"""
_ESCAPE = r"\\(?:N\{[^}\n]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[\s\S])"
_QUOTES = ('"""', "'''", '"', "'")
_PREFIXES = {"raw": "[rR]", "raw template": "[rR][fF]|[fF][rR]", "template": "[fF]?"}


def _inside(kind: str, quote: str) -> list[Any]:
    rules: list[Any] = [(quote, String, "#pop")]
    if len(quote) == 1:
        rules.append((r"\n", Whitespace, "#pop"))
    rules.append((_ESCAPE, String.Escape) if kind == "template" else (r"""\\[\\"'\n]""", String))
    if kind != "raw":
        rules += [(r"\{\{|\}\}", String.Escape), (_SLOT, String.Interpol, "slot")]
    return [*rules, (r"""[^\\{}"'\n]+|[\s\S]""", String)]


class FlowLexer(RegexLexer):
    name = "Flow"
    aliases = ["flow", "flowc"]
    filenames = ["*.flow"]

    tokens = {
        "root": [
            (
                rf"{_STARTS}(flow|tool)([ \t]+)({_NAME})(?=[ \t]*\()",
                bygroups(Whitespace, Keyword.Declaration, Whitespace, Name.Function),
            ),
            (
                rf"{_STARTS}(type)([ \t]+)({_NAME})(?=[ \t]*(?:[={{#]|$))",
                bygroups(Whitespace, Keyword.Declaration, Whitespace, Name.Class),
            ),
            (rf"""{_STARTS}(test)(?=[ \t]+[rRfF]*["'])""", bygroups(Whitespace, Keyword)),
            (
                rf"{_STARTS}(from)(?=[ \t].*\bimport\b)",
                bygroups(Whitespace, Keyword.Namespace),
                "import",
            ),
            (rf"{_STARTS}({_STATEMENTS})\b{_NOT_A_VARIABLE}", bygroups(Whitespace, Keyword)),
            (
                rf"^(?!(?:if|elif)\b)({_NAME})([ \t]+)({_NAME})(?=[ \t]*\{{)",
                bygroups(Keyword.Type, Whitespace, Name.Class),
            ),
            (r"(?:map|reduce)(?=[ \t]+(?!in\b)[\w(\[][\w \t,()\[\]]*?\bin\b)", Keyword),
            (r"race(?=[ \t]*\{)", Keyword),
            include("expression"),
        ],
        "import": [
            (r"\n", Whitespace, "#pop"),
            (r";", Punctuation, "#pop"),
            (r"\(", Punctuation, "imported"),
            (r"(?:import|as)\b", Keyword.Namespace),
            include("expression"),
        ],
        "imported": [
            (r"\)", Punctuation, "#pop"),
            (r"as\b", Keyword.Namespace),
            include("expression"),
        ],
        "expression": [
            (r"\n|[ \t\f]+|\\\n", Whitespace),
            (r"#.*", Comment.Single),
            *(
                (f"(?:{prefix}){quote}", String, f"{kind} {quote}")
                for kind, prefix in _PREFIXES.items()
                for quote in _QUOTES
            ),
            (r"0[xX]\w*|(?:[0-9][0-9_]*\.?|\.[0-9])[0-9_]*(?:[eE][+-][0-9])?\w*", Number),
            (rf"(\.)({_NAME})", bygroups(Punctuation, Name.Attribute)),
            (r"(?:None|True|False)\b", Keyword.Constant),
            (rf"(?:and|or|not|in|is)\b{_NOT_A_LABEL}", Operator.Word),
            (rf"(?:if|elif|else|for|lambda|with)\b{_NOT_A_LABEL}", Keyword),
            (r"(?:str|int|float|bool|list|dict|Any)\b", Name.Builtin),
            (rf"{_NAME}(?=\()", Name.Function),
            (_NAME, Name),
            (r"->|[-+*/%|&^~<>=!]+", Operator),
            (r"[][(){},:;.]", Punctuation),
        ],
        "slot": [
            (r"""(?::[^][(){}"'\n]*)?\}""", String.Interpol, "#pop"),
            (r"\{", Punctuation, "dict"),
            include("expression"),
        ],
        "dict": [
            (r"\}", Punctuation, "#pop"),
            (r"\{", Punctuation, "#push"),
            include("expression"),
        ],
        **{f"{kind} {quote}": _inside(kind, quote) for kind in _PREFIXES for quote in _QUOTES},
    }
