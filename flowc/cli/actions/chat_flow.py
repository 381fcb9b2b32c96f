"""The flow that `chat` runs for each message: the file, and one call of its agent."""

from pathlib import Path
from typing import Final, NamedTuple

from flowc import Flow, Refused
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.semantics.codec import surrogate_in
from flowc.dsl import syntax
from flowc.dsl.parser import parse
from flowc.dsl.source import Source, read_source
from flowc.flows import pipeline

_FLOW: Final = "flowc_chat"
_TURN: Final = """
flow {flow}(chat_message: str, chat_session: str) -> Any {{
  return {agent}(chat_message, session=chat_session)
}}
"""


class Partner(NamedTuple):
    name: str
    introduction: str | None
    flow: Flow
    voices: frozenset[str]
    """The agents whose words are for the person: this one, and any it hands the chat to."""


def partner_in(file: Path, wanted: str | None) -> Partner:
    if surrogate_in(str(file)) is not None:
        raise Refused(f"the name of the file is not UTF-8 text: {str(file)!a}")
    if file.suffix in (".json", ".py"):
        raise Refused(f"chat needs a .flow file, which {file} is not")
    try:
        source = read_source(file, str(file))
    except OSError as error:
        raise Refused(f"cannot read {file}: {error.strerror}") from error
    name, folder = _chosen(parse(source), wanted), file.resolve().parent
    whole = Source(source.name, source.text + _TURN.format(flow=_FLOW, agent=name))
    lowered, core, _ = pipeline.compile_file(parse(whole), folder)
    states = lowered.graphs[lowered.flows[_FLOW].graph].states.values()
    ask = next((state for state in states if isinstance(state, Ask)), None)
    said = ask.constant("introduction") if ask else None
    members = ask.members if ask and _members_speak_directly(ask) else ()
    flow = Flow(core, folder, _chosen=_FLOW)
    return Partner(name, said, flow, frozenset([name, *(member.name for member in members)]))


def _members_speak_directly(ask: Ask) -> bool:
    is_screened = ask.options and ask.options.guardrails
    return ask.constant("team") in ("handoff", "swarm") and not is_screened


def _chosen(file: syntax.File, wanted: str | None) -> str:
    entities = (each for each in file.declarations if isinstance(each, syntax.Entity))
    names = [each.name.text for each in entities if each.kind.text == "agent"]
    if not names:
        raise Refused(f"{file.source.name} declares no agent")
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    problem = "there are several agents" if wanted is None else f"there is no agent {wanted}"
    raise Refused(f"{problem}; choose one with --agent: {', '.join(names)}")
