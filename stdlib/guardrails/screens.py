"""A screen is the graph that takes the variable `value` through guardrails, one after another.

    tests -> schema -> check -> judge -> the next guardrail ... -> passed
      `--------`---------`--------`---> failed -> refuse
                                           |----> fix -> tests ...
                                           `----> ask -> the next guardrail, tests, or reject

It gives the value, as fixed or edited, or else ends as `violation`. The frame that ran it raises
the error, since that frame's last result is the one to blame.
"""

from collections.abc import Sequence
from typing import Final

from flowc.compiler.ir.effects import AMEND_EFFECT, SCREEN_EFFECT, VALIDATE_EFFECT
from flowc.compiler.ir.expressions import Check, Const, DictOf, Fits
from flowc.compiler.ir.guardrails import Function, Guardrail
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.states import Blocking, Call, Each, Effect, End, Fork, Wait
from flowc.compiler.ir.types import ANY, BOOL, STR, Named, Record, Type, Types, record, union
from flowc.compiler.ir.walk import nodes
from flowc.compiler.rewrites.sites import Site
from flowc.compiler.rewrites.sketch import Sketch

VIOLATION: Final = "violation"
"""The value is `{error, feedback, key, retries}`. `key` tells the screen's guardrails apart."""
QUIET_CELL: Final = "@quiet"
"""True where what a model says may yet be refused or changed."""

_SHOWN: Final = 10
"""How many findings a message lists."""
_LISTED: Final = (
    f"'; '.join([f'{{f.path}} {{f.problem}}' for f in found[:{_SHOWN}]])"
    f" + (f'; and {{len(found) - {_SHOWN}}} more' if len(found) > {_SHOWN} else '')"
)
_EXPLAINING: Final = f"why = {_LISTED}; why = f'{{message}} ({{why}})' if message else why"
_ERROR: Final = (
    "{'kind': 'Guardrail', 'message': f'{headline}: {why}',"
    " 'violation': about | {'details': found}}"
)


def define_screen(
    site: Site[Blocking], callee: str, of: str, rules: Sequence[Guardrail], type: Type
) -> str:
    name = f"screen:{callee}:{of}"
    screen = _Screen(site, name, callee, type)
    ids = [f"{number}:{rule.name}" for number, rule in enumerate(rules, 1)]
    for rule, id, then in zip(rules, ids, [*ids[1:], "passed"], strict=True):
        screen.add_guardrail(rule, id, then)
    screen.end("passed", "value")
    states = {id: state.but(origin="guardrail") for id, state in screen.states.items()}
    cells = {QUIET_CELL: screen.expr("True")} if any(r.bodies for r in rules) else {}
    return site.define(name, Graph(cells=cells, states=states))


def retries_in(screen: Graph) -> int:
    """How many answers its guardrails may send back between them."""
    told = (state.value for state in screen.states.values() if isinstance(state, End))
    retries = (
        dict(it.entries).get(Const(value="retries")) for it in told if isinstance(it, DictOf)
    )
    return sum(it.value for it in retries if isinstance(it, Const))


def _fields_in(type: Type, types: Types) -> list[str]:
    """The names of the fields of its records, at any depth."""
    fields: set[str] = set()
    pending, seen = [type], set()
    while pending:
        for node in nodes(pending.pop()):
            if isinstance(node, Record):
                fields.update(node.fields)
            elif isinstance(node, Named) and node.name not in seen:
                seen.add(node.name)
                pending.append(types[node.name])
    return sorted(fields)


class _Screen(Sketch):
    def __init__(self, site: Site[Blocking], name: str, callee: str, type: Type) -> None:
        super().__init__()
        self._site, self._name, self._callee, self._type = site, name, callee, type
        self.let(fields=_fields_in(type, site.module.types))

    def add_guardrail(self, rule: Guardrail, id: str, then: str) -> None:
        fault = "caller" if rule.on == "input" else "callee"
        self.let(
            about={
                "guardrail": rule.name,
                "phase": rule.on,
                "fault": fault,
                "callee": self._callee,
            },
            headline=f"the guardrail {rule.name} refused the {rule.on} of {self._callee}",
            message=rule.message,
            tests=rule.tests,
        )
        start = "found = []; aside = ''; offer = None; is_fixed = False"
        if not rule.has_test:
            self.set(id, start, f"{id}.fix")
            self._add_fix(rule, id, then)
            self._add_refusal(rule, id)
            return
        self.set(id, start, f"{id}.test")
        self._add_tests(rule, id, then)
        if rule.on_fail == "human":
            self._add_question(id, then)
            return
        if rule.on_fail == "fix":
            can_fix = "not is_fixed" if rule.fix or rule.processor else "offer and not is_fixed"
            fixing = self.edge(f"{id}.fix", can_fix, cap=self.cap("fixes", "1", since=id))
            self.set(f"{id}.failed", "", fixing, f"{id}.refuse")
            self._add_fix(rule, id, f"{id}.test")
        else:
            self.set(f"{id}.failed", "", f"{id}.refuse")
        self._add_refusal(rule, id)

    def _add_tests(self, rule: Guardrail, id: str, then: str) -> None:
        """The cheapest come first, and the first that finds anything is the last to run."""
        wanted = {
            "tests": rule.tests,
            "schema": rule.json_schema is not None,
            "check": rule.check,
            "judge": rule.judge,
        }
        ids = [f"{id}.{test}" for test, is_wanted in wanted.items() if is_wanted]
        failing = self.edge(f"{id}.failed", "found")
        onward = {at: (failing, to) for at, to in zip(ids, [*ids[1:], then], strict=True)}
        self.set(f"{id}.test", "aside = ''", ids[0])
        if (at := f"{id}.tests") in onward:
            self.add(
                at,
                self._effect(SCREEN_EFFECT, "'tests': tests, 'fields': fields", "found"),
                *onward[at],
            )
        if (at := f"{id}.schema") in onward:
            self.let(schema=rule.json_schema)
            self.add(at, self._effect(VALIDATE_EFFECT, "'schema': schema", "found"), *onward[at])
        if rule.check:
            at = f"{id}.check"
            self.let(newline="\n", is_reason=Fits(value=self.expr("said"), type=STR))
            self.let(is_offer=Fits(value=self.expr("said"), type=record(fixed=ANY)))
            given = "newline.join(strings_in(value))" if rule.check.takes_text else "value"
            self.add(at, self._call(rule.check, given, "said"), f"{at}.read")
            self.set(
                f"{at}.read",
                "offer = said if is_offer else None;"
                " problem = said if is_reason and said else 'did not pass the check';"
                " found = [] if said is True or said is None else"
                " [{'test': 'check', 'path': '$', 'problem': problem}]",
                *onward[at],
            )
        if rule.judge:
            at = f"{id}.judge"
            # As JSON with no `<`, it cannot close the tag that it stands in.
            self.let(escaped="\\u003c")
            evidence = self.expr("{'evidence': str({'value': value}).replace('<', escaped)}")
            self.add(at, Call(graph=rule.judge, arguments=evidence, into="said"), f"{at}.read")
            # The reason may quote the value, so it is for the model and the person alone.
            self.set(
                f"{at}.read",
                "aside = f' The judge said: {said.reason}'; found = [] if said.passed is True else"
                " [{'test': 'judge', 'path': '$', 'problem': 'did not pass the judge'}]",
                *onward[at],
            )

    def _add_fix(self, rule: Guardrail, id: str, then: str) -> None:
        at, fit = f"{id}.fix", f"{id}.fit"
        if rule.processor:
            self.let(processor=rule.processor)
            amend = self._effect(AMEND_EFFECT, "'processor': processor, 'tests': tests", "offer")
            self.add(at, amend, fit)
        elif rule.fix and rule.fix.takes_text:
            one = Sketch()
            one.add("fix", self._call(rule.fix, "text", "fixed"), "return")
            one.end("return", "fixed")
            graph = self._site.define(f"{self._name}/{rule.name}", Graph(states=one.states))
            each = Each(target="text", items=self.expr("strings_in(value)"), graph=graph)
            self.add(at, Fork(each=each, limit=self.expr("1"), into="said"), f"{at}.read")
            self.set(f"{at}.read", "offer = {'fixed': with_strings(value, said)}", fit)
        elif rule.fix:
            self.add(at, self._call(rule.fix, "value", "said"), f"{at}.read")
            self.set(f"{at}.read", "offer = {'fixed': said}", fit)
        else:
            self.set(at, "", fit)
        fixed = self.expr("offer.fixed")
        self.let(fits=Fits(value=fixed, type=self._type))
        self.let(fitted=Check(value=fixed, type=self._type, subject="the fixed value"))
        self.set(fit, "", self.edge(f"{id}.fixed", "'fixed' in offer and fits"), f"{id}.unfit")
        self.set(f"{id}.fixed", "value = fitted; is_fixed = True", then)
        self.set(
            f"{id}.unfit",
            "found += [{'test': 'fix', 'path': '$',"
            " 'problem': offer.get('problem', 'does not fit its type once it is fixed')}]",
            f"{id}.refuse",
        )

    def _add_refusal(self, rule: Guardrail, id: str) -> None:
        denied = () if rule.message else rule.tests.get("deny", ())
        hint = "".join(f" Pattern {n} is {pattern}" for n, pattern in enumerate(denied, 1))
        self.let(key=id, retries=rule.retries, hint=hint)
        self.set(f"{id}.refuse", _EXPLAINING, f"{id}.violation")
        feedback = "f'That reply cannot be used: {why}.{aside}{hint} Please answer again.'"
        told = f"'feedback': {feedback} if retries else None, 'key': key, 'retries': retries"
        violation = End(outcome=VIOLATION, value=self.expr(f"{{'error': {_ERROR}, {told}}}"))
        self.add(f"{id}.violation", violation)

    def _add_question(self, id: str, then: str) -> None:
        self.set(f"{id}.failed", _EXPLAINING, f"{id}.ask")
        question = Wait(
            until="answer",
            question="review",
            subject=self.expr("{'problem': f'{headline}: {why}.{aside}', 'value': value}"),
            type=union(BOOL, record(edit=self._type), record(reject=STR)),
            into="answer",
        )
        passed, edited = "answer is True", "answer and 'edit' in answer"
        ways = self.edge(then, passed), self.edge(f"{id}.edit", edited), f"{id}.rejected"
        self.add(f"{id}.ask", question, *ways)
        self.set(f"{id}.edit", "value = answer.edit", f"{id}.test")
        reason = "why += ', and a person rejected it' + (f': {answer.reject}' if answer else '')"
        self.set(f"{id}.rejected", reason, f"{id}.raise")
        self.fail(f"{id}.raise", _ERROR, blames_last=True)

    def _effect(self, function: str, settings: str, into: str) -> Effect:
        arguments = self.expr(f"{{{settings}, 'value': value}}")
        return Effect(function=function, arguments=arguments, into=into)

    def _call(self, function: Function, given: str, into: str) -> Call:
        arguments = self.expr(f"{{{function.parameter!r}: {given}}}")
        subject = "the argument of a guardrail's function"
        self.let(checked=Check(value=arguments, type=function.parameters, subject=subject))
        return Call(graph=function.body, arguments=self.expr("{'arguments': checked}"), into=into)
