import asyncio
import sys
from contextlib import asynccontextmanager, redirect_stdout

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from flowc.cli.app import app
from tests.publishing.conftest import FLOWC, PUBLISH, TOKEN, notes, status_of, until

BEARER = {"Authorization": f"Bearer {TOKEN}"}
eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


@asynccontextmanager
async def connected(desk, **options):
    async with (
        httpx2.AsyncClient(headers=BEARER, timeout=60) as http,
        Client(streamable_http_client(desk.url, http_client=http), **options) as client,
    ):
        yield client


def call(desk, name, arguments, meta=None, **options):
    async def main():
        async with connected(desk, **options) as client:
            return await client.call_tool(name, arguments, meta=meta)

    return asyncio.run(main())


def filling(*forms, asked):
    left = list(forms)

    async def fill(context, params):
        asked.append(params)
        form = left.pop(0)
        return (
            ElicitResult(action="accept", content=form) if form else ElicitResult(action="decline")
        )

    return fill


async def interrupt(client, folder, task):
    calling = asyncio.create_task(client.call_tool("slow", {"task": task}))
    await asyncio.to_thread(until, (folder / f"{task}.held").exists)
    calling.cancel()
    await asyncio.wait([calling])


def test_stdio_carries_schemas_progress_and_cancellation_whatever_tools_print(tmp_path):
    program, *arguments = [*PUBLISH, "--flow", "measure", "--flow", "slow"]
    heard, garbage = [], []

    async def hear(progress, total, message):
        heard.append(message)

    async def look(message):
        if isinstance(message, Exception):
            garbage.append(message)

    async def main():
        server = StdioServerParameters(command=program, args=arguments, cwd=tmp_path)
        async with Client(server, message_handler=look) as client:
            measure, slow = (await client.list_tools()).tools
            assert (measure.description, slow.name) == ("Counts the words.", "slow")
            assert measure.input_schema["required"] == ["text"]
            assert measure.output_schema["required"] == ["words"]
            assert slow.output_schema["properties"]["result"] == {"type": "string"}
            result = await client.call_tool("measure", {"text": "a b"}, progress_callback=hear)
            assert result.structured_content == {"words": 2}
            assert (await client.call_tool("order", {"task": "tea"})).is_error
            await interrupt(client, tmp_path, "tea")
            await asyncio.to_thread(until, lambda: status_of(tmp_path, "tea") == "cancelled")

    asyncio.run(main())
    assert (heard, garbage) == (["note", "noting a b"], [])


@eras
def test_questions_are_forms_and_a_wrong_answer_is_asked_for_again(desk, mode):
    asked = []
    edited = {"approve": True, "edit": '{"text": "borrow one"}'}
    fill = filling({"value": "many"}, {"value": 3}, edited, asked=asked)
    result = call(desk, "order", {"task": mode}, mode=mode, elicitation_callback=fill)
    assert result.structured_content == {"result": "borrow one"}
    assert asked[0].requested_schema["properties"] == {"value": {"type": "integer"}}
    assert asked[1].message.startswith("That answer cannot be used")
    assert f"buy 3 {mode}" in asked[2].message
    assert notes(desk.folder, mode) == [f"quote {mode}"]


def test_to_decline_is_to_reject(desk):
    fill = filling({"value": 1}, None, asked=[])
    result = call(desk, "order", {"task": "ink"}, elicitation_callback=fill)
    assert result.is_error
    assert "Rejected" in result.content[0].text


@eras
def test_a_client_that_cannot_answer_is_told_of_the_waiting_run(desk, mode):
    result = call(desk, "order", {"task": f"mute-{mode}"}, mode=mode)
    assert result.is_error
    assert f"flowc answer {result.meta['flowc/run']} " in result.content[0].text
    assert status_of(desk.folder, f"mute-{mode}") == "waiting"


def test_a_key_names_one_run(desk):
    meta = {"flowc/idempotency_key": "one"}
    first, second = (call(desk, "measure", {"text": "keyed"}, meta) for _ in range(2))
    assert first.structured_content == second.structured_content == {"words": 1}
    assert notes(desk.folder, "keyed") == ["keyed"]
    assert "other inputs" in call(desk, "measure", {"text": "other"}, meta).content[0].text


def test_bad_arguments_are_refused(desk):
    result = call(desk, "measure", {"text": 1})
    assert result.is_error
    assert "text" in result.content[0].text


def test_a_call_outlasts_a_timer(desk):
    assert call(desk, "nap", {"task": "rest"}).structured_content == {"result": "rest"}


@pytest.mark.parametrize(("mode", "status"), [("legacy", "cancelled"), ("auto", "completed")])
def test_over_http_a_notice_cancels_and_a_closed_stream_does_not(desk, mode, status):
    task = f"left-{mode}"

    async def main():
        async with connected(desk, mode=mode) as client:
            await interrupt(client, desk.folder, task)
            await client.call_tool("nap", {"task": "meanwhile"})

    asyncio.run(main())
    if status == "completed":
        (desk.folder / f"{task}.go").touch()
    until(lambda: status_of(desk.folder, task) != "running")
    assert status_of(desk.folder, task) == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer another"}, 401),
        (BEARER | {"Host": "elsewhere.example"}, 403),
        (BEARER | {"Origin": "http://elsewhere.example"}, 403),
    ],
)
def test_http_is_guarded(desk, headers, status):
    assert httpx2.post(desk.url, json={}, headers=headers).status_code == status


def test_a_flow_that_the_file_lacks_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with redirect_stdout(sys.stdout), pytest.raises(SystemExit) as ending:
        app([*PUBLISH[len(FLOWC) :], "--flow", "x"], prog_name="flowc")
    printed, said = capsys.readouterr()
    assert (ending.value.code, printed) == (2, "")
    assert "there is no flow called x" in said
