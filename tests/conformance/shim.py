"""Stands for `flowc` in a case on Temporal: `shim.py MEETING_FOLDER FLOWC ARGUMENT...`.

Only the runner knows a case's folder and model server. So this passes its environment on for the
case's worker, waits until that serves, and then becomes the real command.
"""

import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    meeting, command = Path(sys.argv[1]), sys.argv[2:]
    if command[1] != "check" and not (meeting / "ready").exists():
        (meeting / "draft").write_text(json.dumps(dict(os.environ)))
        (meeting / "draft").rename(meeting / "environment")
        while not (meeting / "ready").exists():
            time.sleep(0.05)
    os.execv(command[0], command)
