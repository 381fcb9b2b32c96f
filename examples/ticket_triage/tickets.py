"""tickets.flow, in Python."""

import flowc

billing = flowc.Agent("billing", instructions="Answer questions on payments. Promise no refund.")
support = flowc.Agent("support", instructions="Explain, step by step.")


@flowc.flow
def on_call(f: flowc.Builder, ticket: str) -> str:
    f.emit("page", ticket)
    return "We are looking into it."


desk = flowc.Agent(
    "desk",
    team="triage",
    agents=[billing, on_call, support],
    routes="routes.json",
    default="question",
    min_confidence=0.8,
)


@flowc.flow
def main(f: flowc.Builder, ticket: str) -> str:
    return desk(ticket)
