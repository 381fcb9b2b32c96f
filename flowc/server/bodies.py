"""The JSON that the routes take and give, as OpenAPI describes it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from flowc.engine.stores.protocol import Status
from flowc.runtime.launching import MAX_ID_LENGTH

Name = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
NewId = Annotated[Name, Field(pattern=r"^[^/]*[^/.][^/]*$")]
"""It has to fit in one segment of a path."""
Schema = dict[str, Any]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class _Response(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Start(_Request):
    flow: Name
    """The name of a deployed flow."""
    inputs: dict[str, Any] = {}
    id: NewId | None = None
    """The same id with the same inputs is the same run."""


class Sender(_Request):
    by: Name | None = None
    """Who sends this, for the journal."""


class Answer(Sender):
    question: Name
    """The `id` of one of the run's `waiting` questions."""
    value: Any


class Signal(Sender):
    name: Name
    value: Any = None


class Resume(_Request):
    force: bool = False
    """As `flowc resume --force`."""


class Fork(_Request):
    at: Annotated[str, Field(min_length=1, max_length=4096)]
    """A step's path or name."""
    values: dict[str, Any] = {}
    """Variables to change."""
    id: NewId | None = None


class Problem(_Response):
    detail: str


class Health(_Response):
    status: Literal["ok"]


class Question(_Response):
    id: str
    kind: str
    shows: Any
    answer_schema: Schema = Field(alias="schema")
    step: str


class Failure(_Response):
    kind: str
    message: str
    step: str | None
    file: str | None
    line: int | None
    violation: dict[str, Any] | None = None


class Usage(_Response):
    model_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    """In dollars. Null if any part is unknown."""


class Artifact(_Response):
    id: str
    type: str
    name: str | None
    size: int


class Run(_Response):
    """What `flowc run --json` prints."""

    id: str
    status: Status
    output: Any
    error: Failure | None
    waiting: list[Question]
    usage: Usage
    wake_at: float | None
    artifacts: list[Artifact]
    stalled: str | None = None
    """Why it is getting nowhere. Left out unless it is."""


class Row(_Response):
    id: str
    flow: str
    status: Status
    started_at: float
    finished_at: float | None
    wake_at: float | None
    seconds: float
    """From its start to its end, or to now."""
    cost: float | None
    stalled: str | None
    """Why it is getting nowhere."""


class Summary(Row):
    inputs: dict[str, Any]


class Runs(_Response):
    runs: list[Row]
    next: str | None
    """Pass it as `before` for the next page."""


class OpenQuestion(Question):
    run: str
    flow: str


class Questions(_Response):
    questions: list[OpenQuestion]
    total: int


class DeployedFlow(_Response):
    name: str
    version: int
    input_schema: Schema
    output_schema: Schema


class Flows(_Response):
    flows: list[DeployedFlow]
