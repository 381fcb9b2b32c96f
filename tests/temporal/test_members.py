"""A published flow that a run on Temporal calls."""

from tests.publishing.conftest import TOKEN, desk, status_of, until  # noqa: F401


def test_a_call_is_withdrawn_by_a_worker_of_its_own_queue(site, desk, monkeypatch):  # noqa: F811
    site.worker()
    for _ in range(2):
        site.worker(queues=["far"], credentials={"DESK": TOKEN})
    monkeypatch.setenv("DESK", TOKEN)  # To list its tools.
    flow = site.flow(f"""
        mcp desk {{
          url = "{desk.url}"; queue = "far"
          credentials = ["DESK"]; headers = {{"Authorization": "Bearer {{DESK}}"}}
        }}
        tool remote(task: str) -> str {{ mcp = desk; mcp_name = "slow"; queue = "far" }}
        flow main() -> str {{ return remote("yam") }}
    """)
    monkeypatch.delenv("DESK")
    handle = site.caller.start(flow)
    until((desk.folder / "yam.held").exists)
    assert handle.cancel().wait(60).status == "cancelled"
    assert status_of(desk.folder, "yam") == "cancelled"
