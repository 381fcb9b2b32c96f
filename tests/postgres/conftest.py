from contextlib import ExitStack, closing

import psycopg
import pytest

from flowc.engine.stores.opening import open_store
from tests.faults.stage import Command, Stage
from tests.postgres.wire import Wire


class Replicas(Stage):
    """Its commands share the store at `url`."""

    url = None

    def start(self, *arguments, under=()):
        place = self.folder / "commands" / str(len(self._commands))
        self._commands.append(Command(place, [*arguments, "--json", "--store", self.url], under))
        return self._commands[-1]


@pytest.fixture
def stage(tmp_path, postgres_url):
    with closing(Replicas(tmp_path)) as stage:
        stage.url = postgres_url
        yield stage


@pytest.fixture
def wire(postgres_url):
    with closing(Wire(postgres_url)) as wire:
        yield wire


@pytest.fixture
def opened(postgres_url):
    with ExitStack() as stack:
        yield lambda url=postgres_url: stack.enter_context(closing(open_store(url)))


@pytest.fixture
def admin(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection
