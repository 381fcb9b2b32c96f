import asyncio

from flowc.engine.clocks import Clock
from flowc.engine.commits import Committer
from flowc.engine.resources import Resources
from flowc.engine.stores.opening import open_store
from flowc.stdlib.retrieval.index import open_index
from flowc.stdlib.retrieval.protocol import Entry

HOSTED = "openai/small"


class Opener:
    """Opens indexes whose methods block. Each opener is as another process would be."""

    def __init__(self, place, **backend):
        self.runner, self.backend = asyncio.Runner(), backend
        self.store = open_store(place)
        self.resources = Resources(self.store, Committer(self.store), Clock())

    def __call__(self, name="notes", **spec):
        index, run = (
            open_index(self.resources, {"name": name} | self.backend | spec),
            self.runner.run,
        )

        class Blocking:
            def __getattr__(self, method):
                return lambda *arguments: run(getattr(index, method)(*arguments))

            def add(self, **texts):
                self.upsert([Entry(id, text) for id, text in texts.items()])

            def find(self, query, limit=5):
                return [hit.id for hit in self.search(query, limit)]

        return Blocking()

    def close(self):
        self.runner.run(self.resources.aclose())
        self.runner.close()
        self.store.close()
