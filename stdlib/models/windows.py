"""How many tokens a model can read: as it is declared, or else as genai-prices lists it."""

import os

from flowc import extras
from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused
from flowc.stdlib.models.interface import Model
from flowc.stdlib.models.providers import resolve
from flowc.stdlib.models.settings import settings_of


def declared_window(model: Json) -> int | None:
    return settings_of(model).context_window if model else None


def window_of(model: Json, default: str | Model | None) -> int:
    """Of a lone model. Raises `Refused`, saying what to do, if that is not known."""
    if window := declared_window(model):
        return window
    endpoint = resolve(model, os.environ, default)
    if isinstance(default, Model) and not endpoint.settings.name:
        return own_window(default)
    may_be_listed = endpoint.base_url.startswith("https:")
    has_list = extras.has("prices")
    if may_be_listed and has_list and (window := _listed(endpoint.base_url, endpoint.model)):
        return window
    advice = "give its agent a `model` with `context_window = 32000`, or reduce `with tokens=`"
    if may_be_listed and not has_list:
        advice += f", or install the list of known models: {extras.install('prices')}"
    raise Refused(f"`window` needs the context window of the model `{endpoint.name}`: {advice}")


def own_window(model: object) -> int:
    """An instance has no declaration to hold it."""
    if type(window := getattr(model, "context_window", None)) is not int or window < 1:
        raise Refused(
            f"`window` needs the context window of the model {type(model).__name__}: "
            "give it an attribute such as `context_window = 32000`"
        )
    return window


def _listed(base_url: str, model: str) -> int | None:
    """Found by address: another host may serve a model of the same name with a smaller window."""
    import genai_prices

    usage = genai_prices.Usage(input_tokens=1)
    try:
        return genai_prices.calc_price(usage, model, provider_api_url=base_url).model.context_window
    except LookupError:
        return None
