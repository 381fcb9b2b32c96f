"""Calls of tools, flows and agents, with their options."""

import itertools
from collections import ChainMap
from copy import deepcopy
from dataclasses import replace
from functools import partial

from tests.generated import tree
from tests.generated.oracle.state import Cancelled, Error, Jump, Stopped
from tests.generated.oracle.timing import Timing

TRANSIENT = ("Timeout", "ConnectionError")


class Steps(Timing):
    def step(self, callee, text, options, work, here):
        """From the outside in: approval, review, fallback, retry, once, time-out."""
        for option in options:
            self.reach(f"{option}=")
        wanted = options.get("approve", False)
        if wanted if isinstance(wanted, bool) else (yield from self.value(wanted, here)):
            answer = yield from self.ask_person("call", "do" if text is None else text, here)
            text = text if answer is True else answer["edit"]
        try:
            value = yield from self.attempts(callee, text, options, partial(work, text), here)
        except Error:
            if "fallback" not in options:
                raise
            self.reach("fell back")
            value = yield from self.value(options["fallback"], here)
        return (yield from self.review(value, here)) if options.get("review") else value

    def attempts(self, callee, text, options, work, here):
        seconds, once, retries = options.get("timeout"), "once" in options, options.get("retry", 0)
        if once or retries or isinstance(callee, tree.ToolCall):
            here = replace(here, steps=(*here.steps, next(self.numbers)))
        if once:
            here.check()
            here = here.shielded()
            if seconds or not isinstance(callee, tree.ToolCall):
                self.reach("once, which would start over")
        for failures in itertools.count():
            try:
                if seconds is None:
                    return (yield from work(here))
                if values := (yield from self.within(seconds, work, here)):
                    return values[0]
                self.reach("timed out")
                if not once:
                    raise Error("Timeout")
                answer = yield from self.ask_person("once", "do" if text is None else text, here)
                if answer is not True:
                    return answer["edit"]
            except Error as error:
                kinds = options.get("retry_on", TRANSIENT)
                if once or failures >= retries or not (kinds == "any" or error.kind in kinds):
                    raise
                self.reach("retried")
                yield from self.sleep(tree.BACKOFF * 2**failures, here)

    def ask_person(self, kind, subject, here):
        answer = yield from self.outside(kind, subject, here)
        self.reach(f"{kind} question")
        if answer is False or (answer is not True and "reject" in answer):
            raise Error("Rejected")
        return answer

    def review(self, value, here):
        answer = yield from self.ask_person("review", value, here)
        if answer is True:
            return value
        if "stop" in answer:
            raise Stopped(value)
        return answer["edit"]

    def call(self, node, options, here, text=None):
        self.reach(type(node).__name__)
        if text is None and not isinstance(node, tree.Wait):
            text = yield from self.value(node.text, here)
        match node:
            case tree.ToolCall(tool, _, chance):
                if chance:
                    self.reach(chance)
                    yield from self.sleep(0, here)
                if tool == "guarded":
                    options = {"approve": len(text) % 2 == 0, "retry": 1} | options
                work = partial(self.outside, tool)
            case tree.FlowCall(flow):
                options, work = flow.options | options, partial(self.flow, flow)
            case tree.Ask(agent):
                work, options = self.asking(agent, False, options)
            case tree.Input():
                work = partial(self.outside, "input")
            case tree.Review():
                work = self.review
            case tree.Wait():
                return (yield from self.step(node, "", options, lambda _, h: self.signal(h), here))
        return (yield from self.step(node, text, options, work, here))

    def flow(self, flow, text, here):
        here.check()
        here = replace(here, variables=ChainMap({"text": text}), undos=[])
        try:
            yield from self.whole(self.block(flow.body, here), here)
        except Jump as jump:
            return jump.value
        except (Error, Cancelled):
            for undo, variables in reversed(here.undos):
                self.reach("undid")
                try:
                    yield from self.value(undo, replace(here.shielded(), variables=variables))
                except Error:
                    self.reach("an undo failed")
            here.check()
            raise

    def note_undo(self, options, here):
        if "undo" in options:
            here.undos.append((options["undo"], ChainMap(deepcopy(dict(here.variables)))))

    # Agents

    def asking(self, agent, typed, options):
        """An agent's retries go to each of its requests."""
        retrying = {"retry": 3} | {k: v for k, v in options.items() if k.startswith("retry")}
        others = {name: value for name, value in options.items() if name not in retrying}
        return lambda text, h: self.whole(self.converse(agent, typed, retrying, text, h), h), others

    def converse(self, agent, typed, retrying, prompt, here):
        tools = {name: tree.ToolCall(name, None) for name in agent.tools}
        tools |= {flow.name: tree.FlowCall(flow, None) for flow in agent.flows}
        history = []
        for turn in itertools.count(1):
            may_act = turn < tree.MAX_TURNS and history.count("repair") < tree.REPAIRS
            request = prompt, tuple(tools) if may_act else (), typed, tuple(history)
            ask = partial(self.outside, "model", request)
            reply = yield from self.attempts(None, None, retrying, ask, here)
            if isinstance(reply, list):
                history += yield from self.use_tools(reply, tools, here)
            elif not typed or isinstance(reply, dict):
                return reply
            elif history.count("repair") < tree.REPAIRS:
                self.reach("repaired")
                history.append("repair")
            else:
                raise Error("InvalidOutput")

    def use_tools(self, calls, tools, here):
        def use(name, text, here):
            self.reach("an agent's tool")
            try:
                return (yield from self.call(tools[name], {}, here, text))
            except (Error, KeyError):
                return "failed"

        results = [None] * len(calls)
        yield from self.together([partial(use, *call) for call in calls], here, results.__setitem__)
        return results
