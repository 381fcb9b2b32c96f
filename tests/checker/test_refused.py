"""Each mistake gives exactly one error, on its own line, with a way out."""

import pytest

from flowc.compiler.checker.codes import Code
from tests.checker.checking import PRELUDE, assert_errors_as_marked, checked, in_flow

STATEMENTS = {
    "unknown name": "a = txet  #! E0100 `text`\nb = a.c + double(a)",
    "braces that were meant as text": 'a = "Reply as {title: string}"  #! E0100 {{',
    "format that is none": 'a = "Reply as {text: string}"  #! E0201 {{',
    "format for another type": 'a = "{text:.2f}"  #! E0201 `str`',
    "capture in a case": "match text { case other { } }  #! E0100 _",
    "too few names": "a, b = 1, 2, 3  #! E0201 3",
    "too many names": "for a, b, c in enumerate(xs) { }  #! E0201 2",
    "sum of strings": "a = sum(xs)  #! E0201 `str`",
    "max of one number": "a = max(n)  #! E0201 list",
    "min of unlike values": "a = min(n, text)  #! E0201 compare",
    "pattern that is none": 'a = matches("(", text)  #! E0201 pattern',
    "duration in quotes": 'note(text) with timeout="30s"  #! E0200 quotes',
    "continue in a map": "a = map x in xs { continue }  #! E0307 `yield`",
    "max under another name": "loop with times=3 { }  #! E0103 `max`",
    "size under another name": "a = reduce g in xs with batch=3 { yield 1 }  #! E0103 `size`",
    "number unpacked in a list": "a = [*n]  #! E0201",
    "list unpacked in a dict": "a = {**xs}  #! E0201",
    "unknown callee": "a = doubel(1) with retry=1  #! E0100 `double`",
    "variable of a map": "ys = map x in xs { y = x; yield y }\nnote(y)  #! E0100 yield",
    "unknown field": "a = ticket.onwer.upper()  #! E0101 `owner`",
    "unknown key of a record": 'a = ticket["onwer"]  #! E0101 `owner`',
    "unknown field when building": 'a = Answer(txet="a")  #! E0101 `text`',
    "unknown field in a dict": 'a: Answer = {"txet": text}  #! E0101 `text`',
    "unknown state among the visits": (
        'machine m with max=2 { state one { goto end } }\na = m.visits["oen"]  #! E0101 `one`'
    ),
    "unknown method": "a = text.uper()  #! E0102 `upper`",
    "unknown method of anything": "a = anything().encode()  #! E0102",
    "unknown option": "note(text) with timout=1s  #! E0103 `timeout`",
    "misspelt max": "loop with mx=3 { }  #! E0103 `max`",
    "step option on a map": "a = map x in xs with timeout=1s { yield x }  #! E0103 do",
    "misspelt state": (
        "machine with max=2 {\nstate a { goto sceond }  #! E0105 `second`\n"
        "state second { goto end } }"
    ),
    "unknown state": (
        "machine with max=2 {\nstate a { goto zzz }  #! E0105\nstate second { goto end } }"
    ),
    "unknown type": "a: Tikcet = ticket  #! E0106 `Ticket`",
    "type from typing": "a: Optional[str] = None  #! E0106 |",
    "dict with other keys": "a: dict[int, str] = {}  #! E0106 str",
    "option twice": "note(text) with retry=1, retry=2  #! E0108",
    "argument twice": "note(text, text=text)  #! E0108",
    "state twice": "machine with max=2 {\nstate a { goto end }\nstate a { goto end }  #! E0108\n}",
    "handle in use": "loop r with max=2 {\nloop r with max=2 { }  #! E0108\n}",
    "null": "a = null  #! E0110 None",
    "print": "print(text)  #! E0110 emit",
    "append": "xs.append(text)  #! E0110 +=",
    "catch by kind": "try { } catch Timeout { }  #! E0110 e.kind",
    "wrong argument type": "double(text)  #! E0200 `int`",
    "float for an int": "double(n / 2)  #! E0200 //",
    "bool for an int": "double(flag)  #! E0200",
    "wrong item": 'a: list[int] = [1, "two"]  #! E0200 item',
    "misspelt literal": 'a: Kind = "biling"  #! E0200 `billing`',
    "constant out of bounds": 'a = Ticket(kind="bug", score=7)  #! E0200 score',
    "annotation holds afterwards": "a: int = 1\na = text  #! E0200",
    "wrong addition to a list": "a: list[int] = []\na += [text]  #! E0200",
    "wrong fallback": 'a: int = double(1) with fallback="none"  #! E0200 fallback',
    "negative retry": "note(text) with retry=-1  #! E0200",
    "groups of one": "a = reduce g in xs with size=1 { yield g[0] }  #! E0200",
    "misspelt case": 'match kind {\ncase "biling" { }  #! E0200 `billing`\ncase "tech" { } }',
    "model with no provider": 'ask("a", model="mini")  #! E0200 provider',
    "text plus number": "a = text + n  #! E0201 template",
    "list plus item": "xs += text  #! E0201 brackets",
    "text below number": "a = text < n  #! E0201",
    "loop over a number": "for i in n { }  #! E0201 range",
    "unpacking a number": "a, b = n  #! E0201",
    "field of None": "a = None\nb = a.c  #! E0101",
    "narrowed to the other record": (
        "a: Plan | Answer = anything()\nif isinstance(a, Plan) { b = a.text }  #! E0101"
    ),
    "too many arguments": "double(1, 2)  #! E0202",
    "misspelt keyword": 'note(txet="a")  #! E0202 `text`',
    "option as a keyword": "note(text, retry=2)  #! E0202 with",
    "missing argument": "note()  #! E0203 `text`",
    "missing field": "a = Ticket(score=1)  #! E0203 `kind`",
    "missing prompt": "ask()  #! E0203 prompt",
    "missing argument of a built-in": "a = len()  #! E0203",
    "call of a variable": "len = 1\na = len(xs)  #! E0204 hides",
    "tool as a value": "a = note  #! E0205",
    "lambda as a value": "a = lambda x: x  #! E0205 key=",
    "once at run time": "note(text) with once=flag  #! E0206",
    "step in a comprehension": "a = [note(x) for x in xs]  #! E0208 map",
    "step in a lambda": "a = sorted(xs, key=lambda x: note(x))  #! E0208",
    "unset after if": "if flag { a = 1 }\nb = a  #! E0300\nc = a",
    "unset after for": "for x in xs { }\nb = x  #! E0300",
    "unset after break": "loop with max=2 { if flag { break }; a = 1 }\nb = a  #! E0300",
    "unset in until": "loop with max=2 { if flag { continue }; a = 1 } until a > 0  #! E0300",
    "unset on the first pass": "loop with max=2 {\nb = a  #! E0300\na = 1 }",
    "unset in catch": "try { a = note(text) } catch { b = a }  #! E0300",
    "unset in finally": "try { a = note(text) } finally { b = a }  #! E0300",
    "unset after a fallback": "do with fallback=None { a = note(text) }\nb = a  #! E0300",
    "unset after parallel": "parallel { if flag { a = 1 } }\nb = a  #! E0300",
    "unset on one way to a state": (
        "machine with max=9 {\nstate one { goto three if flag; goto two }\n"
        "state two { a = 1; goto three }\nstate three { b = a; goto end }  #! E0300\n}"
    ),
    "unset at a machine's cap": (
        'machine with max=1, on_max="stop" { state one { goto two }\n'
        "state two { a = 1; goto end } }\nb = a  #! E0300"
    ),
    "gap among literals": 'match kind { case "tech" { a = 1 } }  #! E0301 billing bug\nb = a',
    "gap for None": "match ticket.owner { case str { } }  #! E0301 None",
    "gap among strings": 'match text { case "a" { } }  #! E0301 _',
    "gap that a loop opens": (
        'a = "x"\nfor x in xs {\nmatch a { case "x" { a = "y" } }  #! E0301 "y"\n}'
    ),
    "state falls off": "machine with max=2 {\nstate a { goto end if flag }  #! E0302\n}\nb = 1",
    "unreachable state": (
        "machine with max=2 {\nstate a { goto end }\nstate b { goto b }  #! E0303\n}"
    ),
    "after return": "return 1\na = 1  #! E0304\nb = a",
    "after both branches": 'if flag { return 1 } else { fail "no" }\na = 1  #! E0304',
    "case after the wildcard": 'match text { case _ { }\ncase "a" { }  #! E0304\n}',
    "reduce falls off": "a = reduce g in xs with size=2 { if flag { yield g[0] } }  #! E0306",
    "break with no loop": "break  #! E0307\na = 1",
    "goto with no machine": "goto end  #! E0307",
    "yield with no map": "yield 1  #! E0307 return",
    "return from a map": "a = map x in xs { return x }  #! E0307 yield",
    "break from a branch": "for x in xs { parallel { break } }  #! E0307",
    "handle assigned": "loop r with max=2 { }\nr = 1  #! E0308",
    "two writers": "parallel {\na = 1\nif flag { a = 2 }  #! E0400\n}",
    "cycle": "parallel {\na = note(b)  #! E0401 `a` `b`\nb = note(a)\n}\nc = a + b",
    "cycle through after": "parallel {\na = note(text) with after=[b]  #! E0401\nb = note(a)\n}",
    "after an unknown branch": "parallel { a = note(text) with after=[b] }  #! E0100",
    "ambiguous read": "parallel {\na = note(text)  #! E0402\ntext = note('b')\n}",
    "outer assignment": "a = map x in xs { n += 1; yield x }  #! E0403 `n`",
    "no max": "machine { state a { goto end } }  #! E0500 max",
    "no size": "a = reduce g in xs { yield g[0] }  #! E0500 size",
    "option on an operator": 'a = note(text) + "!" with retry=1  #! E0501 do',
    "option on a pure call": "a = len(xs) with retry=1  #! E0501",
    "after outside parallel": "note(text) with after=[n]  #! E0501 parallel",
    "once with retry": "note(text) with once=True, retry=1  #! E0502",
    "once under retry": "do with retry=1 {\nfor x in xs { note(x) with once=True }  #! E0502\n}",
}

DECLARATIONS = {
    "unknown property": 'agent a { rolle = "x" }  #! E0104 `role`',
    "unknown kind": 'agnet a { }  #! E0107 `agent`\nflow f() { a("x") }',
    "declared twice": "A = 1\nA = 2  #! E0108",
    "field twice": "type T { a: int\na: str }  #! E0108",
    "tool offered twice": "agent a { tools = [note, note] }  #! E0108",
    "cyclic constants": "A = B + 1  #! E0109\nB = A + 1\nflow f() -> int { return B }",
    "cyclic aliases": "type A = B | int\ntype B = A  #! E0109\nflow f(a: A) { }",
    "fallback to itself": "tool t() { fallback = t() }  #! E0109",
    "half a price": 'model m { name = "a/b"; price = {"input": 1} }  #! E0203 output',
    "nowhere to offload": (
        'agent a { context_tokens = 900; condense = "offload" }\n'
        'flow f() { a("x") }  #! E0203 long_term'
    ),
    "schedule": "flow f() { }\nschedule s { flow = f; every = 0s }  #! E0505",
    "team": "agent a { agents = [a] }  #! E0109",
    "wrong default": 'flow f(a: int = "one") { }  #! E0200',
    "default out of bounds": "type T { a: int = 0 with min=1 }  #! E0200",
    "bad pattern": 'type T { a: str with pattern="(" }  #! E0200',
    "constant as a tool": "A = 1\nagent a { tools = [A] }  #! E0200",
    "unknown tool choice": 'agent a { tools = [note]; tool_choice = "noet" }  #! E0200 `note`',
    "bound value of the wrong type": (
        'agent a { tools = [double] }\nflow f() { a("x", bind={"n": "one"}) }  #! E0200'
    ),
    "binding no parameter": (
        'agent a { tools = [note] }\nflow f() { a("x", bind={"txet": ""}) }  #! E0202 `text`'
    ),
    "binding after an unknown tool": (
        'agent a { tools = [noet] }  #! E0100 `note`\nflow f() { a("x", bind={"text": ""}) }'
    ),
    "failing constant": "A = 1 / 0  #! E0207\nB = A + 1",
    "step in a constant": "A = note('a')  #! E0208",
    "missing return": "flow f(a: bool) -> int {  #! E0305\nif a { return 1 } }",
    "missing return at the cap": (
        "flow f(a: bool) -> int {  #! E0305\nloop with max=2 { if a { return 1 } } }"
    ),
    "model with no name": "model m { stream = True }  #! E0500 name",
    "pattern on a number": 'type T { a: int with pattern="a" }  #! E0501',
    "once and retry on a tool": (
        "tool t() { once = True; retry = 1 }  #! E0502\nflow f() { t(); t() }"
    ),
    "once two flows down": (
        "flow f() { g() with retry=1 }  #! E0502 `note`\n"
        "flow g() { h(); g() }\nflow h() { note('a') with once=True }"
    ),
    "once in a retried flow": (
        "flow f() with retry=1 {\nnote('a') with once=True  #! E0502\n}\nflow g() { f() }"
    ),
    "once among an agent's tools": (
        "tool pay() { once = True }\nagent a { tools = [b] }\nagent b { tools = [pay, a] }\n"
        "flow f() { do with retry=1 { a('x') } }  #! E0502 `pay`"
    ),
    "secret": 'model m { name = "a/b"; api_key = "k" }  #! E0503 api_key_env',
}


@pytest.mark.parametrize("body", STATEMENTS.values(), ids=STATEMENTS)
def test_a_mistake_in_a_flow_gives_one_error(body):
    assert_errors_as_marked(in_flow(body))


@pytest.mark.parametrize("text", DECLARATIONS.values(), ids=DECLARATIONS)
def test_a_mistake_in_a_declaration_gives_one_error(text):
    assert_errors_as_marked(f"{text}\n{PRELUDE}")


def test_errors_come_in_source_order_and_once_each_from_a_loop():
    assert_errors_as_marked("""
        flow f(xs: list[int]) -> int {  #! E0305
          a = None
          for x in xs { a = x; b = c }  #! E0100
        }
        A = B  #! E0100
    """)


def test_comparing_with_a_string_that_the_type_rules_out_is_a_warning():
    text = 'flow main(kind: "billing" | "bug") -> bool { return kind == "biling" }'
    [warning] = checked(text).warnings
    assert (warning.code, warning.help) == ("W0100", "did you mean `billing`?")


def test_no_two_codes_share_a_number():
    assert len({code.number for code in Code}) == len(Code.__members__)
