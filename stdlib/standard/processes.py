"""Running programs and code. Both are off until the host says which."""

import math
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Literal

from flowc.stdlib.standard.children import ProcessResult, run_child
from flowc.stdlib.standard.files import base_folder
from flowc.stdlib.standard.settings import NotConfigured, how_to_set, marked, setting

# Sets limits and becomes the command. A `preexec_fn` could deadlock a process that has threads.
_LIMITED = """
import os, resource, sys
memory, seconds, *command = sys.argv[1:]
for name, most in ("DATA", memory), ("FSIZE", memory), ("CPU", seconds), ("CORE", 0):
    limit = getattr(resource, "RLIMIT_" + name)
    hard = resource.getrlimit(limit)[1]
    most = int(most) if hard == resource.RLIM_INFINITY else min(int(most), hard)
    resource.setrlimit(limit, (most, most))
os.execv(command[0], command)
"""


@marked(sequential=True, sensitive=True)
async def run_process(
    program: str, arguments: list[str] | None = None, stdin: str = ""
) -> ProcessResult:
    """Run one of the allowed programs in the base folder, and wait for it to end.

    There is no shell: each argument reaches the program as it is, with no pipes or wildcards.
    """
    _require_allowed(program, "programs")
    command = [_located(program), *(arguments or ())]
    return await run_child(f"`{program}`", command, stdin.encode(), base_folder())


@marked(sequential=True, sensitive=True)
async def run_code(
    code: str, language: Literal["python", "javascript"] = "python"
) -> ProcessResult:
    """Run a script in a new process and an empty folder. Print what you want to see.

    Nothing is kept from one call to the next.
    """
    _require_allowed(language, "languages")
    megabytes = setting("memory_mb")
    if language == "python":
        command = [sys.executable, "-I", "-X", "utf8", "-u", "main.py"]
    else:
        command = [_located("node"), f"--max-old-space-size={megabytes}", "main.js"]
    # The limit on processor time ends a busy script even if this process has been killed.
    seconds = math.ceil(setting("timeout")) * (os.cpu_count() or 1) + 1
    limited = [sys.executable, "-I", "-S", "-c", _LIMITED, str(megabytes << 20), str(seconds)]
    with tempfile.TemporaryDirectory(prefix="flowc-", ignore_cleanup_errors=True) as folder:
        Path(folder, command[-1]).write_text(code, encoding="utf-8")
        environ = {"HOME": folder, "TMPDIR": folder}
        return await run_child("the code", [*limited, *command], b"", Path(folder), environ)


def _require_allowed(name: str, kind: str) -> None:
    if name not in (allowed := setting(kind)):
        listed = ", ".join(allowed) or "none"
        raise NotConfigured(
            f"`{name}` is not among the allowed {kind} ({listed}); {how_to_set(kind)}"
        )


def _located(program: str) -> str:
    """Made absolute here, so that nothing in the child's folder can stand in for it."""
    if not (found := shutil.which(program)):
        raise FileNotFoundError(f"the program `{program}` is not installed, or not on the PATH")
    return str(Path(found).absolute())
