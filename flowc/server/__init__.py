"""An engine behind HTTP: `serve` it, or mount the ASGI app of `make_app`."""

# ruff: noqa: E402 (the extra is asked for before anything that needs it is imported)

from flowc import extras
from flowc.engine.errors import Refused

extras.require("server", "serving", Refused)

from flowc.server.app import make_app
from flowc.server.listening import serve
from flowc.server.upkeep import running
from flowc.server.webhooks import Webhook

__all__ = ["Webhook", "make_app", "running", "serve"]
