"""JSONPath (RFC 9535). A short query can take hours, so it runs where it can be stopped."""

import json
import os
import sys
from typing import Any

from flowc import extras
from flowc.stdlib.standard.children import run_child
from flowc.stdlib.standard.settings import setting

_QUERY = """
import json, sys
from jsonpath import finditer
path, value, room = json.load(sys.stdin.buffer)
try:
    for node in finditer(path, value, strict=True):
        line = json.dumps(node.obj, ensure_ascii=False, separators=(",", ":")).encode() + b"\\n"
        if (room := room - sys.stdout.buffer.write(line)) < 0:
            break
except Exception as error:
    sys.exit(str(error))
"""


async def json_path(value: Any, path: str) -> list[Any]:
    """List what a JSONPath selects from a JSON value, such as `$.items[?@.price < 10].name`.

    The value is the data, or its JSON text.
    """
    extras.require("std", "`json_path`", ModuleNotFoundError)
    most = setting("max_bytes")
    done = await run_child(
        "the query",
        [sys.executable, "-P", "-S", "-c", _QUERY],
        json.dumps([path, value, most]).encode(),
        environ={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if done["exit_code"]:
        raise ValueError(f"cannot apply the JSONPath `{path}`: {done['stderr'].strip()}")
    if done["truncated"]:
        raise ValueError(
            f"the matches are larger than the limit of {most:,} bytes; narrow the path"
        )
    return [json.loads(line) for line in done["stdout"].split("\n") if line]
