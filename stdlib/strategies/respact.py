"""`respact`: the agent has one more tool, which puts a question to a person."""

from typing import Final

from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.states import Wait
from flowc.compiler.ir.types import STR, record
from flowc.compiler.rewrites.quoting import template
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.stages import Conversation, Stage

_TOOL: Final = "ask_person"
_MAX_QUESTIONS: Final = Const(value=3)
_LEFT: Final = "@questions"
_DOC: Final = "Ask the user one question, and wait for the answer."
_ADVICE: Final = (
    f"If you lack something that only the user can know or decide, call {_TOOL}, and go on from"
    " the answer. Do not guess it, and do not put a question in your final answer."
)
_NO_MORE: Final = "you may ask no more questions. Go on with what you know, and say what you assume"


def offer_questions(module: Module) -> Module:
    def lacks_the_tool(ask: Ask) -> bool:
        has_it = ask.conductor or any(tool.name == _TOOL for tool in ask.tools)
        return ask.constant("strategy") == "respact" and not has_it

    return expand(module, Ask, "strategy", _offer, lacks_the_tool)


def _offer(site: Site[Ask]) -> None:
    graph = Sketch()
    graph.let(left=Var(name=_LEFT), no_more={"kind": "Limit", "message": _NO_MORE})
    graph.set("count", "left -= 1", graph.edge("ask", "left >= 0"), "limit")
    subject = graph.expr("arguments.question")
    question = Wait(until="answer", question="input", subject=subject, type=STR, into="answer")
    graph.add("ask", question, "return")
    graph.end("return", "answer")
    graph.fail("limit", "no_more")
    body = site.define(f"respact:{_TOOL}", Graph(states=graph.states))
    tool = AgentTool(name=_TOOL, doc=_DOC, parameters=record(question=STR), body=body)
    site.add(site.id, site.state.but(tools=(*site.state.tools, tool)))


def _applies(agent: Conversation) -> bool:
    return agent.ask.constant("strategy") == "respact" and not agent.ask.conductor


def _invite(agent: Conversation, then: str) -> None:
    own = (agent.settings["instructions"], "\n\n") if "instructions" in agent.settings else ()
    agent.settings["instructions"] = template(*own, _ADVICE)
    agent.cells[_LEFT] = agent.settings.get("max_questions", _MAX_QUESTIONS)
    agent.set("respact", "", then)


INVITE_QUESTIONS: Final = Stage("respact", _applies, _invite)
