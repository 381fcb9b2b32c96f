import json

import pytest

from flowc.server.gate import MAX_BODY_BYTES, MAX_DEPTH
from tests.server.served import TOKEN
from tests.support.chat_server import ChatServer


@pytest.mark.parametrize(
    "path", ["api", "api/runs", "api/unknown", "api/runs/x/events", "%61pi/runs"]
)
@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer \xe9", f"Basic {TOKEN}".encode()])
def test_the_api_needs_the_token(api, path, header):
    response = api.get(path, headers={"Authorization": header})
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_health_needs_none(api):
    assert api.get("health", headers={"Authorization": ""}).json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:1@other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "FLOWS.example"}, 200),
        ({"Origin": "https://flows.example"}, 200),
    ],
)
def test_host_and_origin(api, headers, status):
    assert api.get("api/flows", headers=headers).status_code == status


def test_a_large_body_is_refused_whether_or_not_it_is_chunked(api):
    piece = b" " * MAX_BODY_BYTES
    assert api.post("api/runs", content=piece * 8).status_code == 413
    assert api.post("api/runs", content=iter([piece] * 8)).status_code == 413


def echo_of(value):
    return b'{"flow": "echo", "inputs": {"n": %s}}' % value


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"{", b"[]", b"\xff", b'{"flow": "echo"}', b'{"flow": "echo.flow", "inputs": {}}'),
        b'{"flow": "gate", "inputs": {"n": "1"}}',
        b'{"flow": "echo", "inputs": {"n": 1}, "model": "python/a:B"}',
        b'{"flow": "echo", "inputs": {"n": 1}, "id": ".."}',
        *map(echo_of, (b"NaN", b"1e999", b'"\\ud800"', b"9" * 30)),
        *(echo_of(b"[" * depth + b"]" * depth) for depth in (MAX_DEPTH - 1, 100_000)),
    ],
    ids=lambda body: repr(body[-24:]),
)
def test_bad_input_is_422_and_starts_nothing(api, body):
    before = api.get("api/runs").json()["runs"]
    response = api.post("api/runs", content=body)
    assert (response.status_code, type(response.json()["detail"])) == (422, str)
    assert len(api.get("api/runs").json()["runs"]) == len(before)


def test_the_deepest_body_is_taken_with_a_byte_order_mark_and_no_content_type(api):
    value = b"[" * (MAX_DEPTH - 2) + b"]" * (MAX_DEPTH - 2)
    run = api.post("api/runs", content=b"\xef\xbb\xbf" + echo_of(value)).json()["id"]
    assert api.when(run, "completed")["output"] == json.loads(value)


def test_a_path_stays_text(api, folder):
    text = f"@{folder / 'echo.flow'}"
    assert api.when(api.start("echo", {"n": text}), "completed")["output"] == text


def test_an_input_that_a_flow_uses_as_its_model_chooses_no_code_and_no_host(api, folder):
    (folder / "planted.py").write_text("open(__file__ + '.ran', 'w').close()")
    with ChatServer() as other:
        elsewhere = {"name": "vllm/x", "base_url": other.url}
        for model in ("python/planted:M", {"name": "python/planted:M"}, elsewhere):
            run = api.start("chat", {"m": model})
            api.answer(run, api.question_of(run), True)
            assert "must be written out" in api.when(run, "failed")["error"]["message"]
        run = api.start("chat", {"m": {"round_robin": [elsewhere, "python/planted:M"]}})
        api.answer(run, api.question_of(run), True)
        api.when(run, "failed")
    assert (other.requests, other.problems) == ([], [])
    assert not (folder / "planted.py.ran").exists()
