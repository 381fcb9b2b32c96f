"""Records what this version stores: `.ci/with-services python -m tests.release.record FOLDER`.

The folder is a new one in `stored/`, with a copy of the last one's shop.flow and shop_tools.py.
Add one whenever a stored format gets a new version. What is recorded is never changed.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path

import orjson

import flowc
from flowc.serving import Keeper, deploy
from flowc.testing import VirtualClock
from tests.support.servers import FLOWC, database_in
from tests.temporal.conftest import histories

SOURCES = ("shop.flow", "shop_tools.py")
ITEMS = [f"item{n}" for n in range(30)]
"""Enough calls for a run to take a snapshot as it parks."""


def shop(name):
    """In a folder that no machine has, so that its tools come from the current one."""
    return replace(flowc.load("shop.flow", flow=name), folder=Path("/srv/shop"))


def fill(store):
    with flowc.Engine(store, clock=VirtualClock()) as engine:
        Path("handbook").mkdir(exist_ok=True)
        Path("handbook/returns.md").write_text("Boots can be returned within 30 days.")
        flowc.ingest(engine, "handbook", shop("chat"))
        flowc.StoredMemory(engine, shop("chat"), "people").add("wears size 39", entity="Ada")
        engine.run(shop("chat"), {"message": "I collect marmalade."}, id="chat")
        engine.run(shop("refunds"), {"orders": ["a", "b", "c"]}, id="refunds")
        first = min(engine.get("refunds").waiting, key=lambda question: str(question.shows))
        engine.answer("refunds", first.id, True, by="ada")
        engine.run(shop("basket"), {"items": ITEMS}, id="basket")
        engine.signal("basket", "till", "wait")
        engine.fork("basket", "steps/total", {"lines": [{"item": "gift", "cents": 7}]}, id="fork")
        Path("strike").touch()
        engine.run(shop("parcel"), id="failed")
        Path("strike").unlink()
        deploy(engine, shop("nap"))
        engine.run(shop("nap"), id="nap")
        Path("jam").touch()
        engine.start(shop("parcel"), id="interrupted")
        while Path("jam").exists():
            time.sleep(0.01)
        return engine.export("refunds")


def dump(url):
    program = Path(os.environ["FLOWC_TEST_POSTGRES_BIN"], "pg_dump")
    text = subprocess.check_output([program, "--inserts", "--no-owner", url], text=True)
    # Comments and psql's own commands, and settings that older servers lack.
    return re.sub(r"(?m)^(--.*|\\(un)?restrict .*|SET .*|)\n", "", text)


def workflow_history(address):
    """One that has an activity, a cancelled activity, a timer and a signal."""
    Path("brief.flow").write_text(
        "from shop_tools import note, ship\n"
        "flow main() {\n"
        '  note("begun")\n'
        '  try { ship("slow") with timeout=2s } catch { note("late") }\n'
        '  word: str = wait("till")\n'
        "}\n"
    )
    Path("jam").touch()

    async def run(engine):
        async with engine, Keeper(engine):
            await engine.arun(flowc.load("brief.flow"), id="brief")
            await engine.asignal("brief", "till", "close")
            return await asyncio.to_thread(histories, address, engine, "brief")

    (history,) = asyncio.run(run(flowc.Engine("temporal.db", temporal=address)))
    return history.to_json().replace(f"{os.getpid()}@{os.uname().nodename}", "worker") + "\n"


@contextmanager
def scratch_copy_of(folder):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in SOURCES:
            shutil.copy(folder / name, name)
        yield


def record(folder):
    if (folder / "runs.db").exists():
        sys.exit(f"{folder} is recorded already")
    with scratch_copy_of(folder):
        subprocess.check_call([FLOWC, "compile", "shop.flow", "-o", folder / "shop.json"])
        fill("runs.db").save(folder / "refunds.json")
        with database_in(os.environ["FLOWC_TEST_POSTGRES_URL"]) as url:
            fill(url)
            (folder / "postgres.sql").write_text(dump(url))
        (folder / "temporal.json").write_text(workflow_history(os.environ["FLOWC_TEST_TEMPORAL"]))
        for path in (folder / "shop.json", folder / "refunds.json"):  # Most of each is indentation.
            path.write_bytes(orjson.dumps(orjson.loads(path.read_bytes())) + b"\n")
        for name in ("runs.db", "runs.db-index"):
            shutil.copy(name, folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
