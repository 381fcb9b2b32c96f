"""A world in which the flow of a waiting run is edited."""

from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

from flowc.testing import FunctionModel
from tests.support.world import RUN, World


class Deploy(World):
    def __init__(self, folder):
        super().__init__(folder)
        self.reply = lambda request: f"re: {request.prompt}"
        self.model = FunctionModel(lambda request: self.reply(request))
        self.settings = {}

    def engine(self, **settings):
        return super().engine(**{"model": self.model} | self.settings | settings)

    def start(self, text, **options):
        self.text = text
        run = self._do("arun", self.compile(text), id=RUN, **options)
        assert run.status == "waiting", run.error
        return run

    def edited(self, old, new):
        assert old in self.text
        return self.text.replace(old, new)

    def migrate(self, old, new):
        """Replace some text. Gives the reason if the run cannot move, and checks what it keeps."""
        text, before, ledger = self.edited(old, new), self.get().to_json(), list(self.ledger)
        with self.engine() as engine:
            recording = engine.export(RUN).text()
            (migration,) = engine.migrate(self.compile(text), [RUN])
            is_untouched = engine.export(RUN).text() == recording
        assert (self.get().to_json(), self.ledger) == (before, ledger)
        assert migration.status == ("refused" if is_untouched else "moved")
        if migration.status == "moved":
            self.text = text
        return migration.reason

    def call(self, method, *arguments, **options):
        async def command():
            async with self.engine() as engine:
                return await getattr(engine, method)(*arguments, **options)

        return self.loop.run(command())

    def _check_snapshots(self, run):
        with self.engine() as engine:
            kinds = {entry.kind for entry in engine.history(RUN).entries}
        if "migration" not in kinds:
            super()._check_snapshots(run)


class QuickDeploy(Deploy):
    """One engine and no file, for the many cases that are about the verdict alone."""

    def __init__(self):
        super().__init__(Path())
        self.store = None

    @cached_property
    def only_engine(self):
        return super().engine()

    def engine(self):
        return nullcontext(self.only_engine)

    def close(self):
        self.loop.run(self.only_engine.aclose())
        self.loop.close()

    def _check_snapshots(self, run):
        """They are kept in the file."""
