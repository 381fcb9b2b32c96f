"""The `.flow` text that the project holds, and the tokens that the parser finds in it."""

from pathlib import Path

from flowc.dsl.diagnostics import CompileError
from flowc.dsl.parse_tree import Branch
from flowc.dsl.parser import parse
from flowc.dsl.source import source_of
from tests.docs.pages import PAGES, ROOT, blocks_of

CONFORMANCE = ROOT.parent / "shared" / "conformance" / "cases"

# Every rule of the grammar, and keywords where they are plain names. It parses, and no more.
EVERY_FORM = r'''from a.b import c, d as e
from "other.flow" import (f, g as h)
LIMIT: int = 0x1F + 1_000 * 2.5e-3 - .5 // 30s % 2 ** -1 << 1 >> 2 & 3 ^ ~4 | +5
type Kind = "a" | "b" | None
type Pair { left: int = 1 with min=0, max=9, right: list[str] }
tool bare(a: int with min=0, max=2, b: dict[str, int] = {}) -> str
tool full() { approve = True; retry = 2 }
agent writer { role = 'W' "riter" }
flow main(state: int, type: str = r"\d{2}\"") -> Any with timeout=5m, retry=2 {
  """Says {nothing}."""
  state = state.match + map(type, not=1)[0] + 1 .real
  loop = [*state, (), (1,), (1, 2), {**state, "k": False}, state[1:], state[::2], state[a:b:-1]]
  a, (b, [c, d]) = lambda x, y: x if y is not None else x not in y, lambda: 0
  state += sum(x for x in state if x if not x for y in x) with retry=1
  e: int = {k: v for k, v in (z for z in state)} or [x for x, in state] and 1 < 2 <= 3
  f = map (k, v) in state with limit=2, first=1 { yield "{k:>4} {{ {", ".join(v)} {v[1:]}" }
  g = reduce group in f { yield rf'\w{group}' with retry=1 } with timeout=1s
  h = race { ask('{"a": 1}') with retry=1, timeout=2s; wait("{len({"k": 1})}") }
  if a { pass } elif b { break } else { continue }
  match a, b { case "x" | "y" { return } case _ { fail "no" with kind="Bad" } }
  for i, j in a, b { assert i in j, "why" }
  loop named with max=3 { do with retry=2 {} } until a == b
  machine m with max=2 { state s { goto t if a != b; goto s } state t {} }
  parallel with limit=2 { a(); b() }
  try { a() } catch e { b(e) } finally { c() }
  return ask("""
    Two {a}
    lines # and no comment
  """, context=[a])
}
test "it works" { assert main(1) }
'''


def project_flows():
    """By name: the flows that are files of the project, and the manual's blocks that parse."""
    texts = {"every form": EVERY_FORM} | files_under(ROOT / "examples", ROOT / "stdlib")
    for page in PAGES:
        blocks = [block for block in blocks_of(page) if block.kind.split()[:1] == ["flow"]]
        texts |= {f"{page}#{at}": b.text for at, b in enumerate(blocks) if tree_of(b.text)}
    return texts


def files_under(*folders: Path):
    paths = sorted(path for folder in folders for path in folder.rglob("*.flow"))
    return {str(path): source_of(path.read_text("utf-8", "replace"), "").text for path in paths}


def tree_of(text):
    try:
        return parse(source_of(text, "a.flow"))
    except CompileError:
        return None


def leaves(branch, into_slots=False):
    for child in branch.children:
        if isinstance(child, Branch):
            yield from leaves(child, into_slots)
        elif child is not None:
            yield child
            if into_slots and isinstance(child.value, Branch):
                yield from leaves(child.value, into_slots)
