"""The dashboard in Chromium, against `flowc ui` and inside another application."""

import subprocess
import sys

from playwright.sync_api import expect

from tests.browser.servers import FLOWC, Server

HOST = """
import base64, socket
import flowc, uvicorn
from fastapi import FastAPI
from flowc.server import make_app

PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
flow = flowc.loads("flow main(photo: Media) -> Media { return photo }")
with flowc.Engine("runs.db") as engine, socket.create_server(("127.0.0.1", 0)) as listener:
    engine.run(flow, {"photo": flowc.Media(base64.b64decode(PIXEL))}, id="photo")
    site = FastAPI()
    site.mount("/tools/flows", make_app(engine, keep=False))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/tools/flows/", flush=True)
    uvicorn.Server(uvicorn.Config(site, log_config=None)).run([listener])
"""


def flowc(folder, *arguments):
    command = [sys.executable, *FLOWC, *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True).stdout


def test_a_file_is_redrawn_when_it_is_saved(page, tmp_path):
    file = tmp_path / "draft.flow"
    file.write_text('flow main() -> bool { return approve("Go?") }')
    with Server(tmp_path, *FLOWC, "ui", file, "--no-open") as server:
        page.goto(server.link())
        drawing = page.locator(".surface")
        expect(drawing).to_contain_text("approve")

        file.write_text("flow main() -> str { return absent() }")
        expect(page.get_by_role("alert")).to_contain_text("absent")
        expect(drawing).to_contain_text("approve")

        file.write_text("flow main() -> str { return uuid() }")
        expect(drawing).to_contain_text("uuid")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_an_exported_run_is_shown_and_offers_no_action(page, tmp_path):
    (tmp_path / "go.flow").write_text('flow main() -> bool { return approve("Ship it?") }')
    flowc(tmp_path, "run", "go.flow", "--id", "shipping", "--json")
    (tmp_path / "run.json").write_text(flowc(tmp_path, "export", "shipping"))
    with Server(tmp_path, *FLOWC, "ui", "run.json", "--no-open") as server:
        page.goto(server.link())
        expect(page.get_by_text("Read-only")).to_be_visible()
        expect(page.get_by_role("link", name="Start a run")).to_have_count(0)
        page.get_by_role("link", name="shipping").click()
        expect(page.get_by_role("article")).to_contain_text("Ship it?")
        page.get_by_role("treeitem", name="question").click()
        expect(page.locator(".subject")).to_be_visible()
        expect(page.locator(".actions button")).to_have_count(0)


def test_mounted_under_a_prefix_it_shows_an_image_and_asks_for_nothing_outside(page, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with Server(tmp_path, "-c", HOST) as server:
        page.goto(server.link())
        page.get_by_role("link", name="photo").click()
        expect(page.get_by_alt_text("image/gif")).to_have_js_property("naturalWidth", 1)
    assert server.url.endswith("/tools/flows/")
    assert [url for url in asked if not url.startswith((server.url, "blob:"))] == []


def test_on_a_store_a_tall_run_is_shown_where_it_waits_and_is_answered(page, tmp_path):
    steps = "".join(f'emit("step", {n})\n' for n in range(20))
    (tmp_path / "tall.flow").write_text(
        "flow main() -> bool {\n parallel { a = uuid(); b = uuid() }\n"
        f'{steps} return approve("{{a}} {{b}}?") }}'
    )
    flowc(tmp_path, "run", "tall.flow", "--id", "tall", "--json")
    with Server(tmp_path, *FLOWC, "ui", "--no-open") as server:
        page.goto(server.link())
        page.get_by_role("link", name="tall").first.click()
        expect(page.locator('.box[data-state="waiting"]')).to_be_in_viewport()
        page.get_by_role("treeitem", name="parallel, parallel").locator(".twist").click()
        page.get_by_role("treeitem", name="a · uuid").click()
        expect(page.locator(".box.picked")).to_be_in_viewport()
        page.get_by_role("button", name="Approve", exact=True).click()
        expect(page.locator(".heading .badge")).to_have_text("completed")
