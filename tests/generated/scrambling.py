"""Writes a program again with random white space, and comments wherever a line may end."""

from flowc.dsl.parse_tree import extent
from flowc.dsl.reader import Reader
from tests.support.written_flows import leaves

REMARKS = ("#", "# plain", '#"quote', "# } ] )", "## é {x} \\", "# " + "long " * 25 + "end")
CLAUSES = {"ELIF", "ELSE", "CATCH", "FINALLY", "UNTIL"}


def scrambled(text, random):
    unrest, talk = random.choice([0.02, 0.2, 0.7]), random.choice([0, 0.1, 0.6])

    def line_end():
        remark = f" {random.choice(REMARKS)}{random.randrange(999)}" * (random.random() < talk)
        indent = random.choice(["", " ", "\t", "      "])
        return f"{remark}\n{indent}" + (line_end() if random.random() < 0.3 else "")

    written, enclosures, previous = [line_end()], ["_OPEN"], None
    for token in leaves(Reader(text).read_file()):
        if token.type == "_END":
            written.append(line_end() if random.random() < 0.7 else ";")
            previous = None
            continue
        if previous is not None:
            may_break = (
                enclosures[-1] != "_OPEN"
                or previous.type in ("_OPEN", "_OPTION_COMMA")
                or token.type == "_OPEN"
                or (previous.type == "_CLOSE" and token.type in CLAUSES)
            )
            if random.random() > unrest:
                written.append(" " * (extent(previous)[1] < extent(token)[0]))
            elif may_break:
                written.append(line_end())
            else:
                written.append(" \\\n" if previous.type in ("EQUAL", "PLUS", "AND") else " \t ")
        written.append(text[slice(*extent(token))])
        if token.type in ("_OPEN", "LPAR", "LSQB", "LBRACE"):
            enclosures.append(token.type)
        elif token.type in ("_CLOSE", "RPAR", "RSQB", "RBRACE"):
            enclosures.pop()
        previous = token
    return "".join(written)
