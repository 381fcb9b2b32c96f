"""What holds for every team and every strategy. Each module in `cases` lists its own."""

import contextlib
import pkgutil
from functools import cache
from importlib import import_module
from itertools import count

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from flowc.compiler.checker.coordination import styles
from flowc.compiler.printers.text import to_text
from flowc.engine import archive
from flowc.engine.stores.sqlite import SqliteStore
from tests.support.world import RUN, Crashed
from tests.teams import cases
from tests.teams.kit import Crew

CASES = {
    name: case
    for module in pkgutil.iter_modules(cases.__path__)
    for name, case in import_module(f"{cases.__name__}.{module.name}").CASES.items()
}


class _Text(SingleFileSnapshotExtension):
    file_extension, _write_mode = "txt", WriteMode.TEXT


class Doomed(Crew):
    """Its process dies at the given one of the run's events."""

    def __init__(self, folder, fatal):
        super().__init__(folder)
        self.fatal, self.finished, self.called = fatal, None, 0
        self.settings["on_event"] = self._hear

    def _hear(self, event):
        if type(event).__name__ in ("StepStarted", "StepFinished"):
            self.events.append(event)
            if len(self.events) == self.fatal:
                self._command.cancel()

    def surviving(self, command):
        with contextlib.suppress(Crashed):
            return command()
        with contextlib.closing(SqliteStore(self.store)) as store:
            done = [it for it in store.entries(RUN) if it.kind == "result" and it.outcome == "ok"]
        self.finished, self.called = {f"{RUN}/{it.subject}" for it in done}, len(self.keys)
        return self.resume()

    def play(self, case):
        run = self.replying(case.reply).surviving(lambda: self.run(case.flow))
        while run.waiting:
            shown = next(key for key in case.answers if key in str(run.waiting[0].shows))
            run = self.surviving(lambda: self.answer(shown, case.answers[shown]))  # noqa: B023
        return run


@pytest.mark.parametrize("name", CASES)
def test_it_survives_a_crash_at_every_step(name, tmp_path, monkeypatch):
    # Each of some hundred engines would parse and verify the same stored graph.
    monkeypatch.setattr(archive, "load_module", cache(archive.load_module))
    case, paid_for = CASES[name], 0
    for fatal in count(1):
        (folder := tmp_path / str(fatal)).mkdir()
        crew = Doomed(folder, fatal)
        assert crew.play(case).output == case.output
        if len(crew.events) < fatal:
            break
        if crew.finished is not None:
            paid_for += len(crew.finished.intersection(crew.keys[: crew.called]))
            assert not crew.finished.intersection(crew.keys[crew.called :])
    assert paid_for


@pytest.mark.parametrize("name", CASES)
def test_its_graph(name, crew, snapshot):
    assert to_text(crew.compile(CASES[name].flow).stage("delegation")) == snapshot.use_extension(
        _Text
    )


def test_no_style_lacks_a_case():
    assert {word for named in styles._choices().values() for word in named} <= CASES.keys()
