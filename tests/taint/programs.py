"""Programs that leak, each with the agent that is steered, and programs that do not."""

PRELUDE = """
type Kind = "bug" | "idea"
type Note { kind: Kind; score: int; text: str }
type Verdict { kind: Kind; scores: list[int] }
type Tree { score: int; below: list[Tree] }
type Thread { text: str; below: list[Thread] }
type Mail { id: str; body: str with untrusted=True }
tool fetch(url: str) -> str { untrusted = True }
tool fetch_note(url: str) -> Note { untrusted = True }
tool fetch_count(url: str) -> int { untrusted = True }
tool echo(text: str) -> str
tool measure(text: str) -> int
tool pay(to: str) -> str { sensitive = True }
tool ask_to_pay(to: str) -> str { sensitive = True; approve = True }
agent doer { tools = [pay] }
agent reader { tools = [fetch] }
agent writer { role = "Writes" }
flow same(text: str) -> str { return text }
flow pays(task: str) -> str { return pay(task) }
"""


def program(body, declarations="", parameters=""):
    return f"{PRELUDE}{declarations}\nflow main({parameters}) -> Any {{\n{body}\n}}\n"


def exposures(flow):
    return [warning for warning in flow.warnings if warning.code == "W0107"]


def steered(flow):
    """The agents that the warnings name."""
    return {warning.message.split("`")[1] for warning in exposures(flow)}


def _a(properties, prompt='"Go"', more=""):
    return program(f"return a({prompt})", f"agent a {{ {properties} }}\n{more}")


PAGE = 'fetch("u")'
_LONG = 'memory m { kind = "long_term" }\nmemory n { kind = "long_term" }'
_SHORT = 'memory m { kind = "short_term" }'
_DEEP = """flow deep(a: str, b: str, n: int) -> str {
  if n == 0 { return a }
  return deep(b, a, n - 1)
}"""
_SORTS = """flow sort(url: str) -> Kind {
  %s
}"""
_SORT = "kind: Kind = writer(fetch(url)); return kind"
_DECIDER = """flow pick(task: str) -> Any {
  return {"use": "pay", "arguments": {"to": %s}}
}"""

LEAKS = {
    "directly": ("doer", program(f"return doer({PAGE})")),
    "template": ("doer", program(f'p = {PAGE}; return doer("See {{p[:90].strip()}}")')),
    "context": ("doer", program(f'return doer("Go", context=[{PAGE}])')),
    "expect": ("doer", program(f'return doer("Go", expect={PAGE})')),
    "instructions": ("doer", program(f'p = {PAGE}; return doer("Go") with instructions=p')),
    "attachment": (
        "doer",
        program('return doer("Go", attach=[m])', parameters="m: Media with untrusted=True"),
    ),
    "input": ("doer", program("return doer(m)", parameters="m: str with untrusted=True")),
    "input's field": ("doer", program("return doer(m.body)", parameters="m: Mail")),
    "signal": ("doer", program('m: Mail = wait("mail"); return doer(m.body)')),
    "flow's result": ("doer", program(f"return doer(same({PAGE}))")),
    "flow's argument": (
        "doer",
        program(f"return act({PAGE})", "flow act(t: str) -> str { return doer(t) }"),
    ),
    "recursion": ("doer", program(f'return doer(deep("a", {PAGE}, 3))', _DEEP)),
    "answer": ("doer", program(f"return doer(writer({PAGE}))")),
    "answer after a tool": ("doer", program('return doer(reader("Go"))')),
    "tool's result": ("doer", program(f"return doer(echo({PAGE}))")),
    "open field": ("doer", program('return doer(fetch_note("u").text)')),
    "whole record": ("doer", program('n = fetch_note("u"); return doer("{n}")')),
    "recursive type": (
        "doer",
        program(f't: Thread = writer({PAGE}); return doer("{{t.below}}")'),
    ),
    "dict's keys": ("doer", program(f'd = {{{PAGE}: 1}}; return doer(", ".join(d.keys()))')),
    "caught error": (
        "doer",
        program('try { fetch_count("u") } catch e { return doer(e.message) }\nreturn 0'),
    ),
    "failed conversion": (
        "doer",
        program(f"p = {PAGE}\ntry {{ return int(p) }} catch e {{ return doer(e.message) }}"),
    ),
    "fail": (
        "doer",
        program(f"p = {PAGE}\ntry {{ fail p }} catch e {{ return doer(e.message) }}"),
    ),
    "finally": (
        "doer",
        program(f'p = "a"\ntry {{ p = {PAGE}; p = echo("b") }} finally {{ doer(p) }}\nreturn 0'),
    ),
    "one branch": (
        "doer",
        program(f'p = "a"\nif len(echo("a")) == 1 {{ p = {PAGE} }}\nreturn doer(p)'),
    ),
    "next pass": (
        "doer",
        program(f'p = "a"\nfor _i in [1, 2] {{ doer(p); p = {PAGE} }}\nreturn 0'),
    ),
    "map": ("doer", program('ps = map u in ["u"] { yield fetch(u) }\nreturn doer(ps[0])')),
    "parallel": ("doer", program(f"parallel {{\n p = {PAGE}\n q = doer(p)\n}}\nreturn q")),
    "undo": ("doer", program(f'p = {PAGE}\necho("a") with undo=doer(p)\nfail "no"')),
    "yes before reading": ("doer", program(f"return doer({PAGE}) with approve=True")),
    "own results": ("a", _a("tools = [fetch, pay]")),
    "error of a closed tool": ("a", _a("tools = [fetch_count, pay]")),
    "error of a closed flow": ("a", _a("tools = [sort, pay]", more=_SORTS % _SORT)),
    "through a flow": ("a", _a("tools = [pays]", PAGE)),
    "through a sub-agent": ("a", _a("tools = [doer]", PAGE)),
    "sometimes gated": (
        "a",
        _a(
            "tools = [big]",
            PAGE,
            "tool big(n: int) -> str { sensitive = True; approve = n > 9 }",
        ),
    ),
    "manager": ("a", _a("agents = [reader, doer]")),
    "sequential": ("doer", _a('team = "sequential"; agents = [reader, doer]')),
    "round robin": (
        "doer",
        _a('team = "round_robin"; agents = [doer, reader]; until = len(transcript) > 3'),
    ),
    "handoff": ("doer", _a('team = "handoff"; agents = [reader, doer]')),
    "triage": ("a", _a('team = "triage"; agents = [writer, pays]; default = "writer"', PAGE)),
    "plan": ("a", _a('strategy = "plan_execute"; tools = [fetch, pay]')),
    "dynamic": ("a", _a('strategy = "dynamic"; tools = [fetch, pay]')),
    "decider": (
        "a",
        _a('strategy = "dynamic"; tools = [pay]; decider = pick', more=_DECIDER % PAGE),
    ),
    "fallback agent": ("doer", _a("fallback_agent = doer", PAGE)),
    "fallback": ("doer", program(f"p = {PAGE}; return writer(p) with fallback=doer(p)")),
    "session": (
        "doer",
        program('reader("Go") with session="s"\nreturn doer("Go") with session="s"'),
    ),
    "session of another run": (
        "doer",
        program(
            'return doer("Go") with session="user:1"',
            'flow other(id: str) -> str { return reader("Go") with session="user:{id}" }',
        ),
    ),
    "history": (
        "doer",
        program(
            'reader("Go") with session="s"\nh = history("s")\nreturn doer("Go") with history=h'
        ),
    ),
    "long-term memory": (
        "doer",
        program('doer("Go") with memory=[m]\nreturn reader("Go") with memory=[m]', _LONG),
    ),
    "short-term memory": (
        "doer",
        program('reader("Go") with memory=[m]\nreturn doer("Go") with memory=[m]', _SHORT),
    ),
    "entity memory": (
        "doer",
        program(
            f'writer({PAGE}) with memory=[m]\nreturn doer("Go") with memory=[m]',
            'memory m { kind = "entity" }',
        ),
    ),
    "team's session": (
        "doer",
        program(
            'a("Go") with session="s"\nreturn doer("Go") with session="s"',
            'agent a { team = "handoff"; agents = [writer, reader] }',
        ),
    ),
    "judge's feedback": (
        "a",
        _a(
            'tools = [pay]; strategy = "reflexion"; judge = judge',
            more="agent judge { tools = [fetch] }",
        ),
    ),
    "race": ("doer", program(f'p = race {{\n {PAGE}\n echo("a")\n}}\nreturn doer(p)')),
    "review": ("doer", program(f"return doer(review({PAGE}))")),
    "bound argument": (
        "a",
        program(f'return a("Go", bind={{"text": {PAGE}}})', "agent a { tools = [echo, pay] }"),
    ),
    "anonymous agent": ("ask", program(f"return ask({PAGE}) with tools=[pay]")),
    "knowledge": ("a", _a("tools = [pay]; knowledge = [i]", more="index i { untrusted = True }")),
    "search": ("doer", program(f"return doer(i({PAGE})[0].text)", "index i {}")),
}

CLEAN = {
    "apart": program(f'writer({PAGE}); return doer("Go")'),
    "reassigned": program(f'p = {PAGE}; writer(p); p = "a"; return doer(p)'),
    "reassigned in a try": program(
        f'p = {PAGE}\ntry {{ p = echo("a") }} catch {{ p = "b" }}\nreturn doer(p)'
    ),
    "afterwards": program(f'p = "a"; doer(p); p = {PAGE}; return p'),
    "same flow": program(f'same({PAGE}); return doer(same("a"))'),
    "same agent": program(f'writer({PAGE}); return doer(writer("a"))'),
    "same tool": program(f'echo({PAGE}); return doer(echo("a"))'),
    "recursion": program(f'deep({PAGE}, "b", 3); return doer(deep("a", "b", 3))', _DEEP),
    "enum": program(f"k: Kind = writer({PAGE}); return doer(k)"),
    "closed record": program('v: Verdict = reader("Go"); return doer("{v}")'),
    "closed recursive type": program('t: Tree = reader("Go"); return doer("{t}")'),
    "closed fields": program('n: Note = reader("Go"); return doer("{n.kind} {n.score}")'),
    "closed fields of a list": program(
        'ns: list[Note] = reader("Go"); return doer(str([n.kind for n in ns if "a" in n.text]))'
    ),
    "checked": program(f"k: Kind = parse_json({PAGE}); return doer(k)"),
    "closed tool": program(f'n = measure({PAGE}); m = fetch_count("u"); return doer("{{n + m}}")'),
    "measures": program(
        f"p = {PAGE}; return doer(str([len(p), p == 'a', 'a' in p, p.count('a'), int(p)]))"
    ),
    "choice": program(f'p = {PAGE}; return doer("long" if len(p) > 9 else "short")'),
    "look-up": program(f'p = {PAGE}; return doer({{"a": "b"}}.get(p, "c"))'),
    "other field": program(f'd = {{"a": {PAGE}, "b": "b"}}; return doer(d["b"])'),
    "other position": program(f'_a, b = [{PAGE}, "b"]; return doer(b)'),
    "other branch": program(f'parallel {{\n p = {PAGE}\n q = echo("a")\n}}\nreturn [p, doer(q)]'),
    "unmarked field": program("return doer(m.id)", parameters="m: Mail"),
    "error's kind": program(f"try {{ return {PAGE} }} catch e {{ return doer(e.kind) }}"),
    "other error": program(
        f'writer({PAGE})\ntry {{ return echo("a") }} catch e {{ return doer(e.message) }}'
    ),
    "gated": _a("tools = [fetch, ask_to_pay]"),
    "gated in a flow": _a(
        "tools = [fetch, asks]",
        more='flow asks(to: str) -> str {\n if approve(to) { return pay(to) }\n return "no"\n}',
    ),
    "closed flow": _a(
        "tools = [sort, pay]",
        more=_SORTS % f'try {{ {_SORT} }} catch {{ fail "It cannot be read." }}',
    ),
    "closed sub-agent": _a(
        "tools = [sorter, pay]",
        more='agent sorter { tools = [fetch]; output = Kind; fallback = "idea" }',
    ),
    "acts first": _a('team = "sequential"; agents = [doer, reader]'),
    "side by side": _a('team = "parallel"; agents = [doer, reader]'),
    "clean decider": _a(
        'strategy = "dynamic"; tools = [pay]; decider = pick; max_turns = 2',
        more=_DECIDER % f"str(len({PAGE}))",
    ),
    "other session": program('reader("Go") with session="r"\nreturn doer("Go") with session="d"'),
    "other sessions": program(
        'reader("Go") with session="r:{id}"\nreturn doer("Go") with session="d:{id}"',
        parameters='id: str = "1"',
    ),
    "other memory": program(
        'reader("Go") with memory=[m]\nreturn doer("Go") with memory=[n]', _LONG
    ),
    "trusted index": _a("tools = [pay]; knowledge = [i]", more="index i {}"),
    "closed between members": _a(
        'team = "sequential"; agents = [sorter, doer]',
        more="agent sorter { tools = [fetch]; output = Kind }",
    ),
    "summarised": program(
        'k: Kind = reader("Go") with condense="summarize", context_tokens=9000\nreturn doer(k)'
    ),
    "closed plan": program(
        'k: Kind = a("Go"); return doer(k)',
        'agent a { strategy = "plan_execute"; tools = [fetch] }',
    ),
    "anonymous agents": program(f'ask({PAGE}); return ask("Go") with tools=[pay]'),
    "one budget": program(
        "return both() with max_total_tokens=100000",
        'flow both() -> str { reader("Go"); return doer("Go") }',
    ),
}
