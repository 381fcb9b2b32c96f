"""The process that checks files, and so the only one that runs the user's Python."""

import importlib
import os
import pickle
import sys
import tempfile
import threading
import traceback
from queue import SimpleQueue
from typing import BinaryIO

from flowc.lsp import completing, indexing
from flowc.lsp.checking import Checker
from flowc.lsp.messages import LENGTH, Analysis, Job, Outdated, Place, Problem, packed
from flowc.lsp.python import Imports


def main() -> None:
    requests, replies = _take_standard_streams()
    sys.dont_write_bytecode = True  # Bytecode hides an edit that is made in the same second.
    jobs: SimpleQueue[Job] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, jobs), daemon=True).start()

    def send(message: object) -> None:
        replies.write(packed(message))
        replies.flush()

    imports = Imports(send)
    checker = Checker(imports)
    while True:
        job = jobs.get()
        if imports.are_outdated():
            send(Outdated())
            continue
        importlib.invalidate_caches()
        try:
            analysis = _analysis(checker, job)
        except Exception as error:  # One file's trouble must not cost every other its warm worker.
            traceback.print_exc()
            problem = Problem(Place.top_of(job.path), f"flowc could not check this file: {error!r}")
            analysis = Analysis([problem])
        imports.note_files()
        send(analysis)


def _analysis(checker: Checker, job: Job) -> Analysis:
    if job.cursor:
        return Analysis(choices=completing.choices(checker, job, job.cursor))
    checked = checker.check(job)
    found = indexing.occurrences(checked.recorder)
    return Analysis(checked.problems, found, files=checked.files, is_whole=checked.is_whole)


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Leaves the user's code nothing to read, and a scratch file to print to."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with tempfile.TemporaryFile() as scratch:
        os.dup2(scratch.fileno(), 1)
    return requests, replies


def _receive(requests: BinaryIO, jobs: SimpleQueue[Job]) -> None:
    while header := requests.read(LENGTH.size):
        jobs.put(pickle.loads(requests.read(*LENGTH.unpack(header))))
    os._exit(0)  # The server is gone, and the other thread may be in an import that never ends.


if __name__ == "__main__":
    main()
