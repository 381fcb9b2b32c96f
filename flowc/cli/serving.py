"""What `flowc serve` does."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TypedDict

from flowc import Engine
from flowc.cli.phrases import counted
from flowc.cli.shell import Shell
from flowc.runtime.engine import DEFAULT_STORE
from flowc.serving.folders import deploy_path
from flowc.serving.keeper import Keeper


class Limits(TypedDict):
    max_runs: int
    grace: float
    stall_after: float


def serve(
    shell: Shell,
    folder: str | None,
    host: str,
    port: int,
    hosts: Iterable[str],
    webhook_url: str | None,
    model: str | None,
    limits: Limits,
) -> None:
    from flowc.server import Webhook, make_app
    from flowc.server.listening import announcement, listen

    secret = os.environ.get("FLOWC_WEBHOOK_SECRET", "")
    webhook = Webhook(webhook_url, secret) if webhook_url else None
    with Engine(shell.store or DEFAULT_STORE, model=model) as engine:
        engine.list(1)  # A file that is no store is refused now.
        keep = partial(Keeper, engine, **limits)
        app = make_app(engine, allow_hosts=[host, *hosts], webhook=webhook, keep=keep)
        if folder is not None:
            deployed = deploy_path(engine._core.store, folder, engine._core.clock.now())
            names = ", ".join(f"{it.name} v{it.version}" for it in deployed)
            shell.messages.say(f"Deployed {counted(len(deployed), 'flow')}: {names}")
        listen(app, host, port, lambda url: shell.results.say(announcement(url, None)))
