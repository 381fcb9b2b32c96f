"""Renames, quick fixes and formatting."""

import pytest
from pygls.exceptions import JsonRpcException


def flow(body):
    return f"flow main(n: int, xs: list[int]) {{\n  {body}\n}}\n"


@pytest.mark.parametrize(
    "text",
    [
        flow('‸OLD = 1\n  OLD += n\n  return "😀 {OLD:3} old {[old for old in xs]} {OLD}"'),
        flow("old = 1\n  return [old, sorted(xs, key=lambda OLD: -‸OLD)]"),
        flow("a = map ‸OLD in xs { yield OLD }\n  b = map old in xs { yield old }\n  return a + b"),
        flow("parallel {\n    ‸OLD = now()\n    b = now() with after=[OLD]\n  }\n  return b"),
        flow("try { now() } catch ‸OLD { return OLD.kind }"),
        flow(
            "machine m with max=3 {\n    state ‸OLD {\n      goto OLD if m.visits.OLD < n\n"
            "      goto end\n    }\n  }\n  machine with max=3 { state old { goto end } }"
        ),
        'tool ‸OLD()\nagent a { tools = [OLD] }\nflow f() { OLD() }\ntest "t" { mock(OLD, 1) }',
        "type ‸OLD { next: OLD | None = None }\nflow f(a: list[OLD]) -> OLD { return OLD() }",
        "flow f(OLD: int) with retry=OLD { return OLD }\nflow g(old: int) { return f(‸OLD=old) }",
        'tool get(‸OLD: str) { http = "GET https://example.com/{OLD}" }\nflow f() { get(OLD="a") }',
        'from std import calculator as OLD\nflow f() { return ‸OLD("1") }',
        "\ufeff‸OLD = 1\r\nflow f() { return OLD }\r\n",
    ],
)
def test_rename_changes_this_name_and_no_namesake(editor, text):
    expected = text.replace("‸", "").replace("OLD", "fresh")
    assert editor.type(text.replace("OLD", "old")).rename("fresh") == {"main.flow": expected}


def test_rename_reaches_the_files_that_import_it(editor):
    files = {
        "lib/a.flow": "\ufeffflow greet(who: str) { return who }\r\n",
        "b.flow": 'from "lib/a.flow" import greet as hi\nflow f() { hi(who="x") }\n',
        "c.flow": 'from "b.flow" import hi\nflow g() { hi(who="y") }\n',
        "stranger.flow": "flow greet(who: str) { return who }\n",
    }
    for name, text in files.items():
        editor.write(name, text)
    text = 'from "lib/a.flow" import greet\nflow main() { greet(who="z") }\n'
    files |= {"main.flow": text, "lib/a.flow": files["lib/a.flow"][1:]}

    def changed(old, new, *names):
        return {name: files[name].replace(old, new) for name in ("main.flow", "lib/a.flow", *names)}

    editor.type(text.replace("greet(", "‸greet("))
    assert editor.rename("hail") == changed("greet", "hail", "b.flow")
    editor.type(text.replace("who", "‸who"))
    assert editor.rename("name") == changed("who", "name", "b.flow", "c.flow")


@pytest.mark.parametrize(
    ("text", "new", "reason"),
    [
        (flow("return ‸n"), "loop", "is a keyword"),
        (flow("return ‸n"), "two words", "is not a name"),
        (flow("‸a = 1\n  b = 2\n  return a + b"), "b", "clash"),
        (flow("return [x + ‸n for x in xs]"), "x", "clash"),
        (flow("return ‸n + len(xs)"), "len", "would break"),
        ("flow ‸f(a: list[int]) { return 1 }\n" + flow("return len(xs)"), "len", "clash"),
        ("‸A = 1\nB = 2\n", "B", "clash"),
        (flow("return ‸len(xs)"), "size", "does not declare it"),
        ("from std import ‸calculator", "sums", "defined in Python"),
        ('from std import calculator\nflow f() { calculator(‸expression="1") }', "e", "in Python"),
        ("type A { ‸b: int }", "c", "it is a field"),
        (flow("x = n +\n  return ‸n"), "m", "does not parse"),
    ],
)
def test_rename_refuses(editor, text, new, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.type(text).rename(new)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("total = 1\n  return totl", "total = 1\n  return total"),
        ('return "😀 {xss}"', 'return "😀 {xs}"'),
        ("now() with retyr=1", "now() with retry=1"),
        ("x: string = 1", "x: str = 1"),
        ("x: List[int] = xs", "x: list[int] = xs"),
        ('x: "red" | "blue" = "bleu"', 'x: "red" | "blue" = "blue"'),
        ("return true", "return True"),
        ("return n&&xs", "return n and xs"),
        ("return !n", "return not n"),
        ("if n = 1 { }", "if n == 1 { }"),
        ("if n { } else if xs { }", "if n { } elif xs { }"),
        ("let x = 1", "x = 1"),
        ("n++", "n += 1"),
        ('raise "no"', 'fail "no"'),
        ("// note", "# note"),
        ("xs.append(max(n, 1))", "xs += [max(n, 1)]"),
        ("return xs.length", "return len(xs)"),
        ('return " a".trim()', 'return " a".strip()'),
        ('return ["{ n }", n, xs]', 'return ["{n}", n, xs]'),
    ],
)
def test_quick_fix(editor, wrong, right):
    assert editor.type(flow(wrong)).fixes() == [flow(right)]


def test_advice_that_leaves_a_choice_is_no_fix(editor):
    editor.type(flow("print(n)\n  while n { }"))
    assert len(editor.diagnostics()) == 2
    assert editor.fixes() == []


def test_formatting_keeps_the_bom_and_the_line_ends(editor):
    editor.type('\ufeffflow  main( ){\r\nreturn   "😀"}')
    assert editor.formatted() == '\ufeffflow main() {\r\n  return "😀"\r\n}\r\n'


def test_a_file_that_does_not_parse_is_not_formatted(editor):
    assert editor.type("flow  main( {").formatted() == "flow  main( {"
