"""The app that `flowc ui` serves: on a store, on exported runs, or on one file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fastapi import FastAPI

from flowc.dashboard.exports import add_export
from flowc.dashboard.routes import router
from flowc.dashboard.watching import WatchedFile
from flowc.engine.errors import Refused
from flowc.engine.stores.memory import FINISHED_RUNS_KEPT
from flowc.runtime.engine import Engine
from flowc.server.app import make_app


@contextmanager
def opened(targets: Sequence[Path], on_store: Callable[[], Engine] = Engine) -> Iterator[FastAPI]:
    """With no targets it is on the store, whose runs it neither recovers nor wakes."""
    if not targets:
        with on_store() as engine:
            yield make_app(engine, keep=False)
        return
    with Engine(None) as engine:
        if any(target.suffix.lower() == ".flow" for target in targets):
            dashboard = router(engine, file=_watched(targets))
        else:
            if len(targets) > FINISHED_RUNS_KEPT:
                raise Refused(f"at most {FINISHED_RUNS_KEPT} exported runs can be opened at once")
            for target in targets:
                add_export(engine._core.store, target)
            dashboard = router(engine, "exports")
        yield make_app(engine, keep=False, read_only=True, _dashboard=dashboard)


def _watched(targets: Sequence[Path]) -> WatchedFile:
    if len(targets) > 1:
        raise Refused("name one .flow file, or else any number of exported runs")
    if not targets[0].is_file():
        raise Refused(f"there is no file {targets[0]}")
    return WatchedFile(targets[0])
