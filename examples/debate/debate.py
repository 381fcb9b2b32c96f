"""debate.flow, in Python."""

from dataclasses import dataclass

import flowc


@dataclass
class Ruling:
    carried: bool
    reason: str


proposer = flowc.Agent(
    "proposer",
    role="A debater who argues for the motion",
    instructions="Make one point, in two sentences. If you are beaten, say I CONCEDE.",
)
opposer = flowc.Agent(
    "opposer",
    role="A debater who argues against the motion",
    instructions="Rebut the last point, in two sentences. If you are beaten, say I CONCEDE.",
)
judge = flowc.Agent("judge", role="The judge of a debate, who weighs only what was said")
debate = flowc.Agent(
    "debate",
    agents=[proposer, opposer],
    team="round_robin",
    until=lambda f, transcript, tokens: f.or_(
        f.contains(transcript[-1].text, "I CONCEDE"), tokens > 20000
    ),
    max_turns=6,
    on_max="stop",
    merge=judge,
)


@flowc.flow
def main(f: flowc.Builder, motion: str) -> Ruling:
    return debate(f"The motion is: {motion}")
