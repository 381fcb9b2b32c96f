import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from temporalio.client import Client

import flowc
from flowc.engine.temporal.postings import prefix_of
from flowc.serving.keeper import Keeper


class Site:
    """One store, a caller's engine, and workers that each have an engine and a thread."""

    def __init__(self, folder, address, stack):
        self.folder, self.address, self._stack = folder, address, stack
        self.store = folder / "runs.db"
        self.caller = self.engine(temporal=address)

    def engine(self, **options):
        return self._stack.enter_context(flowc.Engine(self.store, **options))

    def flow(self, text):
        (path := self.folder / "job.flow").write_text(text)
        return flowc.load(path)

    def worker(self, **options):
        self._stack.enter_context(self.working(**options))

    @contextmanager
    def working(self, queues=(), grace=5, **options):
        is_ready, is_done = threading.Event(), threading.Event()

        async def work():
            engine = flowc.Engine(self.store, temporal=self.address, **options)
            async with engine, Keeper(engine, queues=queues, grace=grace):
                is_ready.set()
                await asyncio.to_thread(is_done.wait)

        thread = threading.Thread(target=asyncio.run, args=[work()])
        thread.start()
        try:
            assert is_ready.wait(60)
            yield
        finally:
            is_done.set()
            thread.join()

    def later(self, function, *arguments):
        return self._stack.enter_context(ThreadPoolExecutor()).submit(function, *arguments)

    def terminate(self, run_id):
        async def terminate():
            client = await Client.connect(self.address)
            await client.get_workflow_handle(workflow_id(self.caller, run_id)).terminate()

        asyncio.run(terminate())

    def histories(self, run_id):
        return histories(self.address, self.caller, run_id)


def workflow_id(engine, run_id):
    with (store := engine._core.store).transaction():
        return f"{prefix_of(store)}/{run_id}"


def histories(address, engine, run_id):
    """Those of the run's workflow, once it has ended: one more for each continuation as new."""
    id = workflow_id(engine, run_id)

    async def read():
        client, found, execution = await Client.connect(address), [], None
        await client.get_workflow_handle(id).result()
        while True:
            found.insert(0, await client.get_workflow_handle(id, run_id=execution).fetch_history())
            started = found[0].events[0].workflow_execution_started_event_attributes
            if not (execution := started.continued_execution_run_id):
                return found

    return asyncio.run(read())


@pytest.fixture
def site(tmp_path, temporal_address):
    with ExitStack() as stack:
        yield Site(tmp_path, temporal_address, stack)
