"""What `flowc serve` does."""

import os
from collections.abc import Iterable
from functools import partial

from flowc.cli.actions.working import Keeping, set_up
from flowc.cli.shell import Shell


def serve(
    shell: Shell,
    folder: str | None,
    host: str,
    port: int,
    hosts: Iterable[str],
    webhook_url: str | None,
    model: str | None,
    keep: Keeping,
) -> None:
    from flowc.server import Webhook, make_app
    from flowc.server.listening import announcement, listen

    secret = os.environ.get("FLOWC_WEBHOOK_SECRET", "")
    webhook = Webhook(webhook_url, secret) if webhook_url else None
    with shell.engine(model=model) as engine:
        app = make_app(
            engine, allow_hosts=[host, *hosts], webhook=webhook, keep=partial(keep, engine)
        )
        set_up(shell, engine, folder)
        listen(app, host, port, lambda url: shell.results.say(announcement(url, None)))
