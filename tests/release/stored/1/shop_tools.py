"""The tools and the model of shop.flow. Each call leaves a line in `calls.log`."""

import asyncio
import json
from pathlib import Path

from flowc import Media
from flowc.models import Model, Reply, ToolCall


def log(line):
    with Path("calls.log").open("a") as calls:
        print(line, file=calls)


def note(text: str) -> str:
    log(f"note {text}")
    return text


def price(item: str) -> int:
    log(f"price {item}")
    return len(item)


def refund(order: str) -> str:
    log(f"refund {order}")
    return f"refunded {order}"


def scan(name: str) -> Media:
    log(f"scan {name}")
    return Media(b"%PDF-1.4\n% " + name.encode(), name=f"{name}.pdf")


def weigh(file: Media) -> int:
    log(f"weigh {file.name}")
    return len(file.data)


async def ship(parcel: str) -> str:
    if Path("jam").exists():
        Path("jam").unlink()
        await asyncio.Event().wait()
    if Path("strike").exists():
        raise ConnectionError("the post is on strike")
    log(f"ship {parcel}")
    return f"shipped {parcel}"


class Parrot(Model):
    """Obeys a prompt such as `TOOL name=value`, and repeats results. `Recite` gets all it sees."""

    def answer(self, request):
        log("model")
        last = request.messages[-1]
        tool, *words = last["text"].partition("\n")[0].split()
        usage = {"input_tokens": 10, "output_tokens": 5}
        if last["role"] == "user" and tool in [it["name"] for it in request.tools]:
            return Reply(calls=[ToolCall(tool, dict(it.split("=") for it in words))], **usage)
        if tool == "Recite":
            return Reply(json.dumps([it["text"] for it in request.messages]), **usage)
        return Reply(last["text"].partition("\n")[0], **usage)
