"""review.flow, in Python."""

from pydantic import BaseModel, Field

import flowc


class Review(BaseModel):
    approved: bool
    comments: list[str] = Field(description="One for each thing to change, the gravest first")


correctness = flowc.Agent("correctness", role="A reviewer who looks for bugs and missing tests")
security = flowc.Agent(
    "security", role="A reviewer who looks for unchecked input and leaked secrets"
)
editor = flowc.Agent("editor", role="An editor who makes review comments short, specific and civil")

lead = flowc.Agent(
    "lead",
    role="The lead of a code review",
    instructions="Your reviewers see only the task that you set them, so quote the code in it.",
    agents=[correctness, security, editor],
    required=[correctness, security],
    stages=[[correctness, security], [editor]],
    max_calls={"editor": 1},
    max_delegations=6,
)


@flowc.flow
def main(f: flowc.Builder, diff: str) -> Review:
    return lead("Review this change.", context=[diff])
