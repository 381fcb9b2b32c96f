"""What delegation adds to a manager's conversation."""

from typing import Final

from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.states import Wait
from flowc.stdlib.agents.conducting import BIND_CELL
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.sessions.stages import is_kept
from flowc.stdlib.teams.constraints import ANSWERED, cells_of

SETTINGS: Final = (
    *("required", "stages", "max_calls", "max_delegations"),
    *("briefs", "background_tasks"),
)
"""Those that go wherever a manager's members go."""
IS_MANAGER: Final = "delegates"
"""The setting of a call whose members have become its tools."""
BACKGROUND_CELLS: Final = {
    "jobs": Var(name="@delegation.jobs"),
    "reports": Var(name="@delegation.reports"),
}
"""Both only grow: the tasks that were not waited for, and what to tell of each that has ended."""

_SETTING_ASIDE: Final = "messages += [reply | {'calls': []}]"
_REMINDER: Final = "Before you finish, you must have an answer from: {delegation_missing}."
_REMINDING: Final = f"messages += [{{'role': 'user', 'text': f{_REMINDER!r}}}]"
_NOTING_MISSING: Final = "delegation_missing = ', '.join([it for it in required if it not in {}])"
_BREACH: Final = "{delegation_manager} finished without an answer from {delegation_missing}"


def _is_manager(agent: Conversation) -> bool:
    return IS_MANAGER in agent.settings


def _is_required(agent: Conversation) -> bool:
    return _is_manager(agent) and "required" in agent.settings


def _has_background(agent: Conversation) -> bool:
    return _is_manager(agent) and "beside" in agent.ask.aids


def _open(agent: Conversation, then: str) -> None:
    bound = agent.expr("task.get('bind')" if "bind" in agent.given else "None")
    agent.cells |= {BIND_CELL: bound} | cells_of(agent.settings)
    first = []
    if _is_required(agent):
        agent.let(delegation_answered=Var(name=ANSWERED), delegation_manager=agent.ask.agent)
        first.append("delegation_reminded = False")
    if _has_background(agent):
        agent.beside = agent.ask.aids["beside"]
        agent.cells |= {cell.name: Const(value=[]) for cell in BACKGROUND_CELLS.values()}
        agent.let(**{f"delegation_{name}": cell for name, cell in BACKGROUND_CELLS.items()})
        first.append("delegation_read = 0")
    agent.set("delegation", "; ".join(first), then)


def _add_wait_for_work(agent: Conversation, id: str, then: str) -> None:
    is_done = agent.expr("len(delegation_reports) == len(delegation_jobs)")
    agent.add(id, Wait(until="condition", subject=is_done), then)


def _report(agent: Conversation, then: str) -> None:
    """The last turn must give the answer, so it is put off until it can see all the work."""
    agent.set("reports", "", agent.edge("reports.all", "turn >= max_turns"), "reports.read")
    _add_wait_for_work(agent, "reports.all", "reports.read")
    kept = "; session_turn += delegation_news" if is_kept(agent) else ""
    agent.set(
        "reports.read",
        "delegation_news ="
        " [{'role': 'user', 'text': it} for it in delegation_reports[delegation_read:]];"
        f"delegation_read = len(delegation_reports); messages += delegation_news{kept}",
        then,
    )


def _await_work(agent: Conversation, then: str) -> None:
    is_early = "delegation_read < len(delegation_jobs)"
    agent.set("unread", "", agent.edge("unread.aside", is_early, cap=agent.another_turn), then)
    agent.set("unread.aside", _SETTING_ASIDE, "unread.wait")
    _add_wait_for_work(agent, "unread.wait", agent.ask_again)


def _warn(agent: Conversation, then: str) -> None:
    """The last turn offers no tools, so the one before it is the last chance to delegate."""
    is_due = "turn == max_turns - 1 and not delegation_reminded"
    heard = "delegation_answered"
    if _has_background(agent):
        heard += " + [job.request.member for job in delegation_jobs]"
    agent.set("last_chance", "", agent.edge("last_chance.check", is_due), then)
    missing = agent.edge("last_chance.remind", "delegation_missing")
    agent.set("last_chance.check", _NOTING_MISSING.format(heard), missing, then)
    agent.set("last_chance.remind", _REMINDING, then)


def _require(agent: Conversation, then: str) -> None:
    is_no_answer = "reply.finish == 'length' and on_cut_off != 'keep'"
    agent.set(
        "required",
        _NOTING_MISSING.format("delegation_answered"),
        agent.edge(then, f"not delegation_missing or {is_no_answer}"),
        agent.edge("required.breach", "delegation_reminded or turn >= max_turns"),
        agent.edge("required.remind", cap=agent.another_turn),
    )
    agent.set(
        "required.remind",
        f"{_SETTING_ASIDE}; {_REMINDING}; delegation_reminded = True",
        agent.ask_again,
    )
    breach = f"{{'kind': 'Constraint', 'message': f{_BREACH!r}}}"
    agent.fail("required.breach", breach, blames_last=True)


OPENING: Final = (Stage("delegation", _is_manager, _open),)
BEFORE_EACH_REQUEST: Final = (
    Stage("reports", _has_background, _report),
    Stage("last_chance", _is_required, _warn),
)
BEFORE_ANSWERING: Final = (
    Stage("unread", _has_background, _await_work),
    Stage("required", _is_required, _require),
)
