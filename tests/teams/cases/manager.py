from flowc.testing import ToolCall
from tests.teams.kit import Case


def _reply(**delegations):
    """Each named agent makes its calls in its first turn. Every answer is the last thing heard."""

    def reply(request):
        calls = delegations.get(request.agent) if request.turn == 1 else None
        return calls or request.messages[-1]["text"].splitlines()[-1]

    return reply


CASES = {
    "manager": Case(
        """
        agent clerk { approve = True }
        agent lead { agents = [clerk]; required = [clerk]; max_calls = {"clerk": 1} }
        flow main() -> str { return lead("File it") }
        """,
        _reply(lead=[ToolCall("clerk", {"task": "first"}), ToolCall("clerk", {"task": "second"})]),
        "second",
        {"first": False, "second": True},
    ),
    "manager in the background": Case(
        """
        agent clerk { approve = True }
        agent lead { agents = [clerk]; background_tasks = True }
        flow main() -> str { return lead("File it") }
        """,
        _reply(lead=ToolCall("clerk", {"task": "filed", "wait": False})),
        "filed",
        {"filed": True},
    ),
    "manager of peers": Case(
        """
        agent clerk { }
        agent typist { approve = True }
        agent lead { agents = [clerk, typist]; peers = True }
        flow main() -> str { return lead("File it") }
        """,
        _reply(
            lead=ToolCall("clerk", {"task": "file"}), clerk=ToolCall("typist", {"task": "typed"})
        ),
        "typed",
        {"typed": True},
    ),
}
