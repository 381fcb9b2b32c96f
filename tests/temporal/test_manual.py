import os
import subprocess
import sys

from tests.docs.pages import ROOT, blocks_of


def test_the_worker_in_the_manual(tmp_path, postgres_url, temporal_address):
    for block in blocks_of(ROOT / "docs" / "temporal.md"):
        if block.file_name:
            (tmp_path / block.file_name).write_text(block.text)
    environ = os.environ | {"FLOWC_STORE": postgres_url, "FLOWC_TEMPORAL": temporal_address}
    options = {"cwd": tmp_path, "env": environ, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "farm.py"], timeout=120, **options)
    assert (done.stdout, done.stderr) == ("['a.png', 'b.png']\n", "")
