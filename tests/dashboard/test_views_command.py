"""`flowc ui`, as a process."""

import subprocess
import sys

import httpx


def test_it_prints_an_address_that_opens_the_file_and_stops_when_told(tmp_path, monkeypatch):
    monkeypatch.delenv("FLOWC_TOKEN", raising=False)
    (tmp_path / "draft.flow").write_text("flow main() -> int { return 1 }")
    command = [sys.executable, "-m", "flowc", "ui", "draft.flow", "--no-open"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            address, token = process.stderr.readline().split()[-1].split("#token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, trust_env=False, timeout=30) as http:
                assert http.get("api/dashboard").status_code == 401
                state = http.get("api/dashboard", headers=headers).json()
        finally:
            process.terminate()
    assert (state["mode"], state["file"]["flows"], process.returncode) == ("file", ["main"], 0)
    assert [path.name for path in tmp_path.iterdir()] == ["draft.flow"]
