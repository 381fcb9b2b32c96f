"""A model's settings as the IR holds them: a name, or a dict that may list other models."""

from typing import Final

from flowc.compiler.ir.node import Json

MODEL_CELL: Final = "@model"
"""An agent with a model declares it, and so lends that model to the agents below it."""
MODEL_LISTS: Final = ("fallback", "round_robin")


def names_in_model(model: Json) -> list[str | None]:
    """Every model that a request with these settings may go to. `None` is the run's default."""
    if not isinstance(model, dict):
        return [model if isinstance(model, str) else None]
    listed = [model.get("round_robin") or [model.get("name")], model.get("fallback") or []]
    others = (each for it in listed for each in (it if isinstance(it, list) else [None]))
    return [name for other in others for name in names_in_model(other)]
