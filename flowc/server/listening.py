"""Serves an app on a port until it is told to stop."""

import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Final
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI

from flowc.engine.errors import Refused
from flowc.flows import Flow
from flowc.runtime.engine import Engine
from flowc.server.access import chosen_token
from flowc.server.app import make_app
from flowc.server.webhooks import Webhook

_REQUEST_GRACE_SECONDS: Final = 3


def serve(
    engine: Engine,
    flows: Iterable[Flow] = (),
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    webhook: Webhook | None = None,
) -> None:
    """Deploy the flows, and serve the engine until SIGTERM or Ctrl-C. Then drain its runs."""
    app = make_app(
        engine, token=token, flows=flows, allow_hosts=[host, *allow_hosts], webhook=webhook
    )
    listen(app, host, port, lambda url: sys.stderr.write(f"{announcement(url, token)}\n"))


def announcement(url: str, given_token: str | None) -> str:
    """A token that somebody chose is kept out of the logs."""
    address, _, token = url.partition("#token=")
    if chosen_token(given_token):
        return f"Serving at {address}"
    return f"Serving at {url}\nToken: {token}"


def listen(app: FastAPI, host: str, port: int, ready: Callable[[str], object]) -> None:
    """`ready` is given the dashboard's URL, token and all, once the port takes connections."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="on",
        loop="asyncio",
        timeout_graceful_shutdown=_REQUEST_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    with _bound(host, port) as listener, _stopped_by_signals(server):
        ready(f"{_url_of(listener)}#token={quote(app.state.token, safe='')}")
        server.run([listener])


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host or "127.0.0.1", port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise Refused(f"cannot listen on {host} port {port}: {error}") from error
    # Connections inherit it. asyncio sets it only on the sockets that it has made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "localhost"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@contextmanager
def _stopped_by_signals(server: uvicorn.Server) -> Iterator[None]:
    """Once it has stopped, uvicorn raises the signal again, which would kill the process."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    earlier = {number: signal.signal(number, server.handle_exit) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
