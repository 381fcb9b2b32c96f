"""What a request costs: by the declared price, else the provider's word, else genai-prices."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import Final, Self, TypeAlias

from flowc import extras
from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.effects import Invocation
from flowc.engine.errors import Refused
from flowc.engine.spending import ANSWERED_BY, PICODOLLARS_PER_DOLLAR
from flowc.stdlib.models.protocol import Endpoint, Usage

Tariff: TypeAlias = Callable[[Usage], Fraction]
"""The dollars that some tokens cost."""

_MOST_DOLLARS: Final = 10**6
"""For one request, or a million tokens. More is a mistake, and might not fit in the journal."""
_REPORT_THEIR_COSTS: Final = ("https://openrouter.ai/",)


@dataclass(frozen=True, slots=True)
class Price:
    """Dollars for a million tokens."""

    input: Fraction
    output: Fraction
    cache_read: Fraction
    cache_write: Fraction

    @classmethod
    def of(cls, declared: Mapping[str, float]) -> Self:
        keys = [field.name for field in fields(cls)]
        if not isinstance(declared, Mapping):
            raise Refused('a `price` is written {"input": 0.25, "output": 2}')
        for key, dollars in declared.items():
            if key not in keys:
                raise Refused(f"a `price` has no `{key}`; its keys are {', '.join(keys)}")
            if type(dollars) not in (int, float, Decimal) or not 0 <= dollars <= _MOST_DOLLARS:
                raise Refused(f"the price of `{key}` must be from 0 to {_MOST_DOLLARS:,} dollars")
        if not {"input", "output"} <= declared.keys():
            raise Refused("a `price` needs `input` and `output`, in dollars for a million tokens")
        return cls(*(_as_written(declared.get(key, declared["input"])) for key in keys))

    def __call__(self, usage: Usage) -> Fraction:
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        fresh = max((usage.input_tokens or 0) - read - written, 0)
        prompt = fresh * self.input + read * self.cache_read + written * self.cache_write
        return (prompt + (usage.output_tokens or 0) * self.output) / 10**6


async def charge(invocation: Invocation, endpoint: Endpoint, usage: Usage) -> None:
    """Note what an answered request has used. It waits only when it first needs the price list."""
    record(invocation, endpoint.name, usage, None)  # It counts even if its price is at fault.
    if usage.cost is None or endpoint.settings.price is not None:
        try:
            record(invocation, endpoint.name, usage, await load_tariff(endpoint))
        except Refused as refusal:
            raise Fault("Model", str(refusal)) from None


def record(invocation: Invocation, model: str, usage: Usage, tariff: Tariff | None) -> None:
    """Without a tariff, or the tokens to apply it to, the cost is the one that was reported."""
    invocation.spent |= {
        "model_calls": 1,
        ANSWERED_BY + model: 1,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "picodollars": picodollars_for(usage, tariff),
    }


def picodollars_for(usage: Usage, tariff: Tariff | None) -> int | None:
    if tariff and usage.input_tokens is not None and usage.output_tokens is not None:
        dollars = tariff(usage)
    elif usage.cost:
        dollars = _as_written(usage.cost)
    else:
        return None if usage.cost is None else 0
    return round(dollars * PICODOLLARS_PER_DOLLAR) if 0 <= dollars <= _MOST_DOLLARS else None


def tariff_of(endpoint: Endpoint) -> Tariff | None:
    if endpoint.settings.price is not None:
        return Price.of(endpoint.settings.price)
    return _listed(endpoint.base_url, endpoint.model) if _may_be_listed(endpoint) else None


async def load_tariff(endpoint: Endpoint) -> Tariff | None:
    """`tariff_of`, without holding up the loop while the price list is imported."""
    is_first = not _listed.cache_info().currsize
    if is_first and endpoint.settings.price is None and _may_be_listed(endpoint):
        return await asyncio.to_thread(tariff_of, endpoint)
    return tariff_of(endpoint)


def require_price(endpoint: Endpoint) -> None:
    """Raises `Refused`, saying what to do, unless the cost of a request will be known."""
    if endpoint.base_url.startswith(_REPORT_THEIR_COSTS) or tariff_of(endpoint):
        return
    advice = 'declare one, as in `price = {"input": 0.25, "output": 2}` (dollars a million tokens)'
    if endpoint.base_url.startswith("https:") and not _has_price_list():
        advice += f", or install the list of known prices: {extras.install('prices')}"
    raise Refused(f"`max_cost` needs a price for the model `{endpoint.name}`: {advice}")


def _as_written(number: float) -> Fraction:
    """0.1 is a tenth, and not the float nearest to it."""
    return Fraction(str(number))


def _may_be_listed(endpoint: Endpoint) -> bool:
    return endpoint.base_url.startswith("https:") and _has_price_list()


@cache
def _has_price_list() -> bool:
    return extras.has("prices")


@lru_cache(maxsize=256)
def _listed(base_url: str, model: str) -> Tariff | None:
    """Found by address: another host may charge anything for a model of the same name."""
    tariff = partial(_list_price, base_url, model)
    try:
        tariff(Usage(1, 1))
    except LookupError:
        return None
    return tariff


def _list_price(base_url: str, model: str, usage: Usage) -> Fraction:
    import genai_prices

    cached = usage.cache_read_tokens + usage.cache_write_tokens
    tokens = genai_prices.Usage(
        input_tokens=max(usage.input_tokens or 0, cached),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    return Fraction(genai_prices.calc_price(tokens, model, provider_api_url=base_url).total_price)
