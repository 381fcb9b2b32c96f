"""One store's way to one Temporal service."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Final

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from flowc.engine.errors import StoreError
from flowc.engine.resources import Resources
from flowc.engine.temporal.postings import DEFAULT_QUEUE, prefix_of, task_queue
from flowc.engine.temporal.workflow import WAKE, WORKFLOW

_PATIENCE: Final = timedelta(seconds=10)


class Connection:
    def __init__(self, address: str, client: Client, prefix: str) -> None:
        self.address, self.client, self.prefix = address, client, prefix

    async def wake(self, run_id: str) -> None:
        """Signal the run's workflow, which is started if there is none."""
        with _reported(self.address):
            await self._start(run_id, WAKE)

    async def mend(self, run_id: str) -> None:
        """Give the run a workflow if it has lost its own. One that has not is left undisturbed."""
        with _reported(self.address), suppress(WorkflowAlreadyStartedError):
            await self._start(run_id, None, has_left_calls=True)

    async def is_served(self, queue: str) -> bool:
        """Temporal remembers a worker for some minutes after it has gone."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=task_queue(self.prefix, queue)),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        with _reported(self.address):
            service = self.client.workflow_service
            return bool((await service.describe_task_queue(request, timeout=_PATIENCE)).pollers)

    async def _start(self, run_id: str, signal: str | None, has_left_calls: bool = False) -> None:
        await self.client.start_workflow(
            WORKFLOW,
            args=[run_id, has_left_calls],
            id=f"{self.prefix}/{run_id}",
            task_queue=task_queue(self.prefix, DEFAULT_QUEUE),
            start_signal=signal,
            rpc_timeout=_PATIENCE,
        )


class Connections:
    """An engine's connections, by address: `await resources.get(Connections).to(address)`."""

    def __init__(self, resources: Resources) -> None:
        self._store, self._committer = resources.store, resources.committer
        self._made: dict[str, Connection] = {}
        self._lock = asyncio.Lock()

    async def to(self, address: str) -> Connection:
        async with self._lock:
            if address not in self._made:
                client = await _connect(address)
                prefix = await self._committer.commit(partial(prefix_of, self._store))
                self._made[address] = Connection(address, client, prefix)
        return self._made[address]


async def _connect(address: str) -> Client:
    """The namespace, the key and TLS come from Temporal's own variables and profile file."""
    with _reported(address):
        settings = ClientConfig.load_client_connect_config()
        settings["target_host"] = address
        async with asyncio.timeout(_PATIENCE.total_seconds()):
            client = await Client.connect(**settings)
            namespace = DescribeNamespaceRequest(namespace=client.namespace)
            await client.workflow_service.describe_namespace(namespace)
    return client


@contextmanager
def _reported(address: str) -> Iterator[None]:
    try:
        yield
    except (RPCError, RuntimeError, ValueError, TimeoutError) as error:
        innermost = re.findall(r'(?:message|error): "([^"]+)"', str(error))  # Of Rust's own dump.
        cause = innermost[-1] if innermost else str(error) or "no answer"
        raise StoreError(f"cannot use Temporal at {address}: {cause}") from error
