from textwrap import dedent

import pytest

from flowc.dsl import formatting
from flowc.dsl.formatting import Unformattable, formatted
from flowc.dsl.parse_tree import MAX_DEPTH
from flowc.dsl.source import source_of

A, B, C = "a" * 40, "b" * 40, "c" * 40


def tidy(text):
    return formatted(source_of(text, "a.flow"))


def in_flow(statements):
    lines = dedent(statements).strip("\n").split("\n")
    return "flow f() {\n" + "".join(f"  {line}".rstrip() + "\n" for line in lines) + "}\n"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("x:int=f( a , k = - 1 ) [ 1 : : 2 ] . b", "x: int = f(a, k=-1)[1::2].b"),
        ("x={ 'a' :0XfF,** d}|{}", "x = {'a': 0XfF, **d} | {}"),
        ("x=[ * a,( 1, ),lambda a ,b :not a]", "x = [*a, (1,), lambda a, b: not a]"),
        ("a ;; b\n\n\n\nc", "a\nb\n\nc"),
        ("f(\n1,\n\n2)with a = 1,\nb=2", "f(1, 2) with a=1, b=2"),
        ("x = 1 + \\\n 2", "x = 1 + 2"),
        ("if a{b}\nelse{c}", "if a { b } else { c }"),
        ("if a{b}else\n{\nc}", "if a {\n  b\n} else {\n  c\n}"),
        ("do { a; b }", "do {\n  a\n  b\n}"),
        ("do {\n\n}", "do {}"),
        ("x = race { a(), b() }", "x = race { a(); b() }"),
        (f"if {A} {{ {B}({C}) }}", f"if {A} {{\n  {B}({C})\n}}"),
        ("f(a,)", "f(\n  a,\n)"),
        (f"{A}({B}, {C})", f"{A}(\n  {B}, {C}\n)"),
        (f"f({A}, {B}, {C})", f"f(\n  {A},\n  {B},\n  {C},\n)"),
        (f"{A} = [{B}, {C}]", f"{A} = [\n  {B},\n  {C},\n]"),
        (f"x = [{A} for x in {B} if {C}]", f"x = [\n  {A}\n  for x in {B}\n  if {C}\n]"),
        (f"return {A} and {B} or {C}", f"return (\n  {A} and {B}\n  or {C}\n)"),
        (f"{A}() with a={B}, b={C}", f"{A}() with a={B},\n  b={C}"),
        (
            f"do with a={A}, b={B}, c={C} {{ x }}",
            f"do with a={A},\n    b={B},\n    c={C} {{\n  x\n}}",
        ),
        (f"f({A})     # {B}{C}", f"f({A})  # {B}{C}"),
        (
            "f( # one\na, # two\n# three\nb\n# four\n)",
            "f(  # one\n  a,  # two\n  # three\n  b,\n  # four\n)",
        ),
        ("x = (a and # one\nb)", "x = (\n  a  # one\n  and b\n)"),
        ("x = {'k': # one\n1}", "x = {\n  'k': 1,  # one\n}"),
        ("if a # one\n{ b }", "if a {  # one\n  b\n}"),
        ("if a { b }\n# one\nelse { c }", "if a {\n  b\n}\n# one\nelse {\n  c\n}"),
        ("f() with a=1, # one\nb=2 # two", "f() with a=1,  # one\n  b=2  # two"),
        ("do {\n\n# one\n\n}", "do {\n  # one\n}"),
    ],
)
def test_statements(written, expected):
    assert tidy(f"flow f() {{\n{written}\n}}") == in_flow(expected)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", ""),
        ("\n \n", ""),
        ("\n\n  #one  \n\n\n# two", "#one\n\n# two\n"),
        ("type T{a:int,b:str with min=1}", "type T { a: int; b: str with min=1 }\n"),
        ("agent a{\nx=1,y=2}", "agent a {\n  x = 1\n  y = 2\n}\n"),
        ("tool t (a:int=1)->str", "tool t(a: int = 1) -> str\n"),
        ("from a . b import c,d as e,", "from a.b import c, d as e\n"),
        (f"from a import {A}, {B}, {C}", f"from a import (\n  {A},\n  {B},\n  {C},\n)\n"),
        (
            'X = f( """\n      a  \n\n\n\t{ b }{c+1}""" ,1)',
            'X = f("""\n      a  \n\n\n\t{ b }{c+1}""", 1)\n',
        ),
    ],
)
def test_files(written, expected):
    assert tidy(written) == expected


def test_a_line_may_be_100_columns_and_no_more():
    fitting = f"X = [{'a' * 94}]\n"
    assert tidy(fitting) == fitting
    assert tidy(f"X = [{'a' * 95}]") == f"X = [\n  {'a' * 95},\n]\n"


@pytest.mark.parametrize(("opener", "closer"), ["[]", "()", ("f(", ")"), ("not ", "")])
def test_the_deepest_expression_that_parses(opener, closer):
    depth = MAX_DEPTH - 3
    text = f"X = {opener * depth}1{closer * depth}"
    assert "".join(tidy(text).replace(",", "").split()) == "".join(text.split())


@pytest.mark.parametrize("faulty", ["X = 2  # kept\n", "X = 1\n", "X = (  # kept\n"])
def test_output_that_is_not_the_same_program_is_refused(monkeypatch, faulty):
    monkeypatch.setattr(formatting, "rendered", lambda layout: faulty)
    with pytest.raises(Unformattable):
        tidy("X=1 # kept")
