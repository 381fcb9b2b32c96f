"""coding.flow, in Python."""

from workspace import check_syntax, read_file, write_file

import flowc

coder = flowc.Agent(
    "coder",
    role="A careful Python programmer",
    instructions="Check the syntax of each file that you write.",
    tools=[read_file, write_file, check_syntax],
    strategy="plan_execute",
    review_plan=True,
    max_steps=6,
)


@flowc.flow
def main(f: flowc.Builder, task: str) -> str:
    return coder(task)
