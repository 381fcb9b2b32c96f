"""The dashboard's routes, on real runs in a real store."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import flowc
from flowc.dashboard.layout import geometry_of
from flowc.dashboard.opening import opened
from flowc.dashboard.outline import Outline
from flowc.engine.events import TextStreamed
from flowc.server.app import make_app
from flowc.testing import ScriptedModel, tool_call
from tests.support.chat_server import ChatServer, Raw, delta, events

EXAMPLES = Path(__file__).parents[2] / "examples"
ORDERS = """\
tool price(item: int) -> int
tool pay(amount: int) -> str { approve = amount > 5 }
flow main(items: list[int]) -> str {
  prices = map item in items { yield price(item) with retry=2, backoff=0s }
  if sum(prices) > 2 {
    return pay(sum(prices))
  }
  return "<b>free</b>"
}
"""
TOOLS = {"price": lambda item: item, "pay": lambda amount: "paid"}


class Dashboard:
    def __init__(self, app):
        headers = {"Authorization": f"Bearer {app.state.token}"}
        self.http = TestClient(app, base_url="http://localhost", headers=headers)

    def get(self, route, /, **query):
        response = self.http.get(f"/api/{route}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def boxes(self, run, *opened):
        return {box["id"]: box for box in self.get(f"runs/{run}/graph", open=opened)["boxes"]}

    def edges(self, run, *opened):
        edges = self.get(f"runs/{run}/graph", open=opened)["edges"]
        return {(edge["source"], edge["target"]): edge for edge in edges}


@pytest.fixture
def world(tmp_path):
    """The engine that runs a flow shares only its store with the one that shows it."""

    @contextmanager
    def world(source, capture=None, **loans):
        (file := tmp_path / "orders.flow").write_text(source)
        store, flow = tmp_path / "runs.db", flowc.load(file)
        with flowc.Engine(store, **loans) as engine, flowc.Engine(store, capture=capture) as other:
            yield engine, flow, Dashboard(make_app(other, flows=[flow], keep=False))

    return world


def test_the_graph_follows_a_run_through_an_approval(world):
    with world(ORDERS, tools=TOOLS) as (engine, flow, dashboard):
        run = engine.run(flow, {"items": [3, 4]}, id="a/b")
        boxes, edges = dashboard.boxes("a/b"), dashboard.edges("a/b")
        assert [(box["line"], box["state"]) for box in boxes.values()] == [
            (None, "completed"),
            (4, "completed"),
            (5, "completed"),
            (6, "waiting"),
            (6, "idle"),
            (8, "idle"),
        ]
        assert boxes["prices"]["title"] == ["prices = map item in items"]
        assert (boxes["prices"]["fold"], boxes["prices"]["counts"]) == ("closed", {"completed": 2})
        source = boxes["pay"]["source"]
        assert source["lines"][6 - source["first_line"]] == "    return pay(sum(prices))"
        choices = {e["label"]["text"]: e["taken"] for e in edges.values() if e["source"] == "if"}
        assert choices == {"sum(prices) > 2": True, "else": False}
        assert not edges["pay", "return"]["taken"]

        engine.answer("a/b", run.waiting[0].id, True)
        assert dashboard.boxes("a/b")["pay"]["state"] == "completed"
        assert dashboard.edges("a/b")["pay", "return"]["taken"]
        assert dashboard.edges("a/b", "prices")["prices", "prices/price"]["taken"]
        visits = dashboard.get("runs/a/b/steps", box="pay")["steps"]
        assert [visit["kind"] for visit in visits] == ["question", "tool"]


def test_a_deployed_flow_is_drawn_without_states(world):
    with world(ORDERS) as (_, _, dashboard):
        graph = dashboard.get("flows/orders/graph", open="prices")
    assert {box["state"] for box in graph["boxes"]} == {None}
    assert ['return "<b>free</b>"'] in [box["title"] for box in graph["boxes"]]
    (frame,) = graph["clusters"]
    inside = [
        box["id"]
        for box in graph["boxes"]
        if frame["x"] < box["x"] < frame["x"] + frame["width"]
        and frame["y"] < box["y"] < frame["y"] + frame["height"]
    ]
    assert inside == ["prices", "prices/price"]


def test_a_failure_that_was_resumed_is_no_longer_shown(world):
    prices = iter([ValueError("closed"), 1])

    def price(item):
        if isinstance(next_price := next(prices), Exception):
            raise next_price
        return next_price

    source = ORDERS.replace(" with retry=2, backoff=0s", "")
    with world(source, tools=TOOLS | {"price": price}) as (engine, flow, dashboard):
        engine.run(flow, {"items": [1]}, id="r")
        assert dashboard.boxes("r")["prices"]["counts"] == {"failed": 1}
        (failed,) = dashboard.get("runs/r/steps", parent="prices", status="failed")["steps"]
        assert "closed" in failed["error"]
        engine.resume("r")
        assert dashboard.boxes("r")["prices"]["counts"] == {"completed": 1}


def test_a_step_that_succeeds_on_a_retry_has_completed(world):
    failures = [TimeoutError("slow")]

    def price(item):
        if failures:
            raise failures.pop()
        return item

    with world(ORDERS, tools=TOOLS | {"price": price}) as (engine, flow, dashboard):
        engine.run(flow, {"items": [1]}, id="r")
        assert dashboard.boxes("r", "prices")["prices/price"]["counts"] == {"completed": 1}
        attempts = dashboard.get("runs/r/steps", parent="prices")["steps"]
        assert [attempt["status"] for attempt in attempts] == ["failed", "completed"]


def test_the_timeline_is_paged_and_its_critical_path_goes_through_the_slowest_item(world):
    source = """
    tool price(item: int) -> int
    flow main(items: list[int]) {
      prices = map item in items {
        if item == 3 { wait("go") }
        yield price(item)
      }
      total = price(0)
    }"""
    with world(source, tools=TOOLS) as (engine, flow, dashboard):
        engine.run(flow, {"items": list(range(10))}, id="r")
        assert dashboard.boxes("r")["prices"]["counts"] == {"completed": 9, "waiting": 1}
        engine.signal("r", "go")
        top = dashboard.get("runs/r/steps")["steps"]
        page = dashboard.get("runs/r/steps", parent="prices", offset=8, limit=2)
    assert [(row["children"], row["critical"]) for row in top] == [(11, True), (0, True)]
    assert (page["total"], [row["name"] for row in page["steps"]]) == (
        11,
        ["[8]/price", "[9]/price"],
    )
    assert [row["name"] for row in page["critical"]] == ["[3]/wait", "[3]/price"]


CLERK = """
tool price(item: int) -> int
agent clerk { role = "Clerk"; tools = [price] }
flow main() -> str { return clerk("What does 7 cost?") }
"""


def test_the_inspector_shows_each_request_as_the_model_saw_it(world):
    model = ScriptedModel(tool_call("price", item=7), "Seven.")
    with world(CLERK, tools={"price": TOOLS["price"]}, model=model) as (engine, flow, dashboard):
        engine.run(flow, id="r")
        steps = dashboard.get("runs/r/steps", parent="clerk")["steps"]
        first, tool, second = (dashboard.get("runs/r/step", path=s["path"]) for s in steps)
        agent = dashboard.get("runs/r/step", path="clerk")
        boxes = dashboard.boxes("r", "clerk")
    assert [message["role"] for message in first["model"]["messages"]] == ["system", "user"]
    assert second["model"]["messages"][-1]["text"] == "7"
    assert first["model"]["tools"] == ["price"]
    assert (tool["input"], tool["output"]) == ({"item": 7}, 7)
    assert (agent["usage"]["model_calls"], agent["output"]) == (2, "Seven.")
    assert boxes[first["box"]]["counts"] == {"completed": 2}
    assert boxes[tool["box"]]["counts"] == {"completed": 1}


def test_text_shows_while_it_streams_and_a_models_address_never_does(tmp_path):
    heard, looked = threading.Event(), threading.Event()

    def pieces():
        yield from events(delta(content="Once ")).body
        looked.wait(20)
        yield from events(delta(content="more."), delta("stop"), "[DONE]").body

    with ChatServer(Raw(pieces(), content_type="text/event-stream")) as server:
        flow = flowc.loads(f"""
        model local {{ name = "openai-chat/small"; base_url = "{server.url}" }}
        agent teller {{ role = "Teller"; model = local }}
        flow main() -> str {{ return teller("Tell.") }}""")
        with flowc.Engine(tmp_path / "runs.db") as engine:
            dashboard = Dashboard(make_app(engine, keep=False))
            engine.listen(lambda event: isinstance(event, TextStreamed) and heard.set())
            handle = engine.start(flow, id="r")
            assert heard.wait(20)
            during = dashboard.get("runs/r/step", path="teller/request")
            looked.set()
            handle.wait()
            after = dashboard.get("runs/r/step", path="teller/request")
    assert (during["status"], during["streaming"]) == ("running", "Once ")
    assert (after["streaming"], after["output"]["text"]) == (None, "Once more.")
    assert after["model"]["messages"][-1]["text"] == server.requests[0]["messages"][-1]["content"]
    assert server.url not in json.dumps([during, after])


def test_nothing_is_shown_of_values_when_capture_is_off(world):
    with world(ORDERS, "off", tools=TOOLS) as (engine, flow, dashboard):
        engine.run(flow, {"items": [1]}, id="r")
        step = dashboard.get("runs/r/step", path="prices[0]/price")
    assert (step["hidden"], step["input"], step["output"]) == (True, None, None)


def test_what_does_not_exist_is_404_and_a_deleted_source_is_left_out(world, tmp_path):
    with world(ORDERS, tools=TOOLS) as (engine, flow, dashboard):
        engine.run(flow, {"items": [1]}, id="r")
        for route in ("runs/x/graph", "flows/x/graph", "runs/r/step?path=x", "runs/r/media/x"):
            assert dashboard.http.get(f"/api/{route}").status_code == 404
        (tmp_path / "orders.flow").unlink()
        assert {box["source"] for box in dashboard.boxes("r").values()} == {None}


def test_only_pictures_are_served_as_what_they_are(world):
    png = flowc.Media(b"\x89PNG\r\n\x1a\n" + bytes(20))
    page = flowc.Media(b"%PDF-1.4 <script>alert(1)</script>")
    source = "tool make() -> list[Media]\nflow main() { made = make() }"
    with world(source, tools={"make": lambda: [png, page]}) as (engine, flow, dashboard):
        engine.run(flow, id="r")
        media = dashboard.get("runs/r/step", path="made")["media"]
        responses = [dashboard.http.get(f"/api/runs/r/media/{each['id']}") for each in media]
    assert [(each.headers["content-type"], each.content) for each in responses] == [
        ("image/png", png.data),
        ("application/octet-stream", page.data),
    ]


def test_an_export_is_read_only_and_chooses_no_file_to_read_or_import(world, tmp_path):
    with world(ORDERS, tools=TOOLS) as (engine, flow, _):
        question = engine.run(flow, {"items": [9]}, id="r").waiting[0].id
        saved = json.loads(
            engine.export("r").text().replace('"orders.flow"', f'"{tmp_path}/orders.flow"')
        )
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    saved["settings"]["folder"] = str(tmp_path)
    saved["ir"]["tools"]["pay"] |= {"python": "trap:pay", "folder": str(tmp_path)}
    (export := tmp_path / "run.json").write_text(json.dumps(saved))
    with opened([export]) as app:
        dashboard = Dashboard(app)
        assert dashboard.get("dashboard")["mode"] == "exports"
        assert [run["status"] for run in dashboard.get("runs")["runs"]] == ["waiting"]
        assert dashboard.get("runs/r")["waiting"][0]["id"] == question
        assert {box["source"] for box in dashboard.boxes("r").values()} == {None}
        answer = {"question": question, "value": True}
        assert dashboard.http.post("/api/runs/r/answers", json=answer).status_code == 403
    assert not (tmp_path / "imported").exists()
    with pytest.raises(flowc.Refused, match="so does another"), opened([export, export]):
        pass


def test_a_file_is_redrawn_when_saved_and_keeps_its_graph_while_broken(tmp_path):
    (file := tmp_path / "draft.flow").write_text("flow main() -> int { return 1 }")
    with opened([file]) as app:
        dashboard = Dashboard(app)

        def seen():
            state = dashboard.get("dashboard")["file"]
            title = dashboard.get("flows/main/graph")["boxes"][-1]["title"]
            return state["revision"], [each["severity"] for each in state["diagnostics"]], title

        assert seen() == seen() == (1, [], ["return 1"])
        file.write_text("flow main() -> int { return nothing }")
        assert seen() == (2, ["error"], ["return 1"])
        file.write_text("flow main() -> int { return 22 }")
        assert seen() == (3, [], ["return 22"])


def test_the_pages_work_under_a_prefix_and_allow_nothing_inline():
    with flowc.Engine(None) as engine:
        host = FastAPI()
        host.mount("/ops", make_app(engine, keep=False))
        http = TestClient(host, base_url="http://localhost")
        for response in (http.get("/ops/"), http.get("/ops/static/app.js")):
            assert response.status_code == 200
            assert "script-src 'self';" in response.headers["content-security-policy"]


class _Everything:
    def __contains__(self, site):
        return site.count("/") < 6


@pytest.mark.parametrize("example", ["debate", "deep_research", "planned_coding", "saga"])
def test_every_box_of_an_opened_example_can_be_reached(example):
    flow = flowc.load(next((EXAMPLES / example).glob("*.flow")))
    outline = Outline(flow.ir, flow.name, _Everything())
    assert outline.boxes.keys() - {target for _, target in outline.links} == {"(start)"}
    assert len(geometry_of(outline)["edges"]) == len(outline.links)


def test_a_state_of_a_machine_leads_to_its_own_source(world):
    source = """flow main(n: int) {
      machine walk with max=9 {
        state look { goto end if n == 1; goto lower }
        state lower { n -= 1; goto rest }
        state rest { goto look }
      }
    }"""
    with world(source) as (_, _, dashboard):
        lines = {box["id"]: box["line"] for box in dashboard.get("flows/orders/graph")["boxes"]}
    assert [lines[id] for id in ("walk", "walk:look", "walk:lower", "walk:rest")] == [2, 3, 4, 5]
