"""An engine behind HTTP: `serve` it, or mount the ASGI app of `make_app`."""

from importlib.util import find_spec

from flowc.engine.errors import Refused

if not all(map(find_spec, ("fastapi", "uvicorn", "sse_starlette"))):
    raise Refused("serving needs an extra: pip install 'flowc[server]'")

from flowc.server.app import make_app
from flowc.server.listening import serve
from flowc.server.upkeep import running
from flowc.server.webhooks import Webhook

__all__ = ["Webhook", "make_app", "running", "serve"]
