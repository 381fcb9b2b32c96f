"""deep_research.flow, in Python."""

from pydantic import BaseModel
from shelf import search

import flowc


class Report(BaseModel):
    title: str
    text: str
    sources: list[str]


planner = flowc.Agent(
    "planner",
    role="Research planner",
    instructions="List up to four questions that the report must answer. Do not answer them.",
)
advocate = flowc.Agent(
    "advocate",
    role="Researcher",
    instructions="Search for answers to the questions. Name the file of each finding.",
    tools=[search],
    max_turns=4,
)
sceptic = flowc.Agent(
    "sceptic",
    role="Researcher",
    instructions="Search for limits and exceptions. Name the file of each finding.",
    tools=[search],
    max_turns=4,
)
editor = flowc.Agent(
    "editor",
    role="Editor",
    instructions="Keep each finding once, with its file. With none, say only NOTHING FOUND.",
)
researchers = flowc.Agent(
    "researchers", team="parallel", agents=[advocate, sceptic], merge=editor, on_error="skip"
)
writer = flowc.Agent(
    "writer", role="Technical writer", instructions="Use only the researchers' findings."
)
desk = flowc.Agent(
    "desk",
    team="sequential",
    agents=[planner, researchers, writer],
    gate=lambda answer: answer != "NOTHING FOUND",
)


@flowc.flow
def main(f: flowc.Builder, topic: str, folder: str = "docs") -> Report:
    # `bind` reaches the researchers' tool two teams down, so no model can choose another folder.
    return desk(f"Write a report on {topic}.", bind={"folder": folder})
