"""What can be said of a model besides its name."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    name: str = ""
    base_url: str | None = None
    api_key_env: str | None = None
    stream: bool = True
    temperature: float | None = None
    max_tokens: int | None = Field(default=None, gt=0)
    context_window: int | None = Field(default=None, gt=0)
    top_p: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    reasoning_effort: str | None = None
    reasoning_budget: int | None = Field(default=None, ge=0)
    cache: bool | None = None
    accepts: list[str] | None = None
    price: dict[str, float] | None = None
    fallback: list[Any] = []
    round_robin: list[Any] = []
    concurrency: int | None = Field(default=None, gt=0)
    rate: float | None = Field(default=None, gt=0)
    tool_choice: str | None = None
    request_timeout: float | None = Field(default=None, gt=0)
    """Seconds for one whole request, its stream included."""
    extra: dict[str, Any] = {}
    """Merged into the request's body. A `None` takes a key out."""


def settings_of(model: Json) -> Settings:
    if not isinstance(model, dict):
        model = {"name": model}
    try:
        return Settings(**{key: value for key, value in model.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
    # No value is quoted, and the error is not chained: a misplaced key may be among them.
    key = str(problem["loc"][0])
    if key in Settings.model_fields:
        raise Refused(f"the model's `{key}` is wrong: {problem['msg'].lower()}")
    known = difflib.get_close_matches(key, Settings.model_fields) or Settings.model_fields
    raise Refused(f"a model has no setting `{key}`; try {', '.join(f'`{k}`' for k in known)}")
