"""A `World` with a model."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from flowc.testing import FunctionModel
from tests.support.world import World


@dataclass
class Case:
    """A run of one team or strategy. `reply` must depend on nothing but the request."""

    flow: str
    reply: Any
    output: Any
    answers: dict = field(default_factory=dict)
    """To each question, by a piece of what it shows."""


class _KeyedModel(FunctionModel):
    def __init__(self, function, keys):
        super().__init__(function)
        self._keys = keys

    async def respond(self, request, invocation):
        self._keys.append(invocation.idempotency_key)
        await asyncio.sleep(1)
        return await super().respond(request, invocation)


class Crew(World):
    """`keys` lists requests as well as tool calls. A request takes a second."""

    model = None

    def __init__(self, folder):
        super().__init__(folder)
        self.settings = {}

    def replying(self, function):
        self.model = _KeyedModel(function, self.keys)
        return self

    def asked(self, agent):
        return [request for request in self.model.requests if request.agent == agent]

    def engine(self, **settings):
        return super().engine(**{"model": self.model} | self.settings | settings)
