"""A flow may compute which model it asks, but not the code, the host or the key behind it.

Otherwise whoever supplies a run's inputs could have Python imported, or a key sent away.
"""

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode
from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.effects import Handler, Invocation
from flowc.engine.interpreter.program import Program
from flowc.stdlib.models.providers import OWN


async def ask_if_written(
    ask: Handler, program: Program, default: object, request: dict[str, Json], call: Invocation
) -> Json:
    model = request.get("model")
    settings = model if isinstance(model, dict) else {"name": model}
    guarded = {f"`{key}`": settings.get(key) for key in ("base_url", "api_key_env")}
    name = settings.get("name")
    if isinstance(name, str) and name != default and name.strip().casefold().startswith(f"{OWN}/"):
        guarded[f"`{OWN}/` name"] = name
    for what, value in guarded.items():
        if value and encode(value) not in program.text:
            advice = "give the whole of it in a constant or a `model` declaration"
            raise Fault("Model", f"a model's {what} must be written out in the flow: {advice}")
    return await ask(request, call)
