"""support.flow, in Python."""

from datetime import timedelta

import flowc

clerk = flowc.Agent(
    "clerk",
    role="A clerk at a shop's help desk",
    doc="Takes general questions.",
    instructions="Pass the customer on when a specialist would serve them better.",
)
billing = flowc.Agent(
    "billing",
    role="The shop's billing specialist",
    doc="Takes questions about charges and refunds.",
)
repairs = flowc.Agent(
    "repairs",
    role="The shop's repair technician",
    doc="Takes questions about goods that do not work.",
)
desk = flowc.Agent(
    "desk",
    agents=[clerk, billing, repairs],
    team="handoff",
    introduction="Hello! How can I help with your order?",
    session_ttl=timedelta(days=30),
)


@flowc.flow
def main(f: flowc.Builder, customer: str, message: str) -> str:
    return desk(message, session=customer)
