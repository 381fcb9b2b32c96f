"""Puts exported runs in a store, to be read. They are a stranger's data."""

import os
from dataclasses import replace
from pathlib import Path

from flowc.engine.errors import Refused
from flowc.engine.replay import replay_with_rewinds
from flowc.engine.stores.protocol import Store
from flowc.engine.views import final_status, next_due
from flowc.recordings import Recording


def add_export(store: Store, path: Path) -> None:
    recording = Recording.load(path)
    # A file must not choose a folder on this machine.
    launch = replace(recording.launch, settings=recording.launch.settings | {"folder": os.devnull})
    interpreter = replay_with_rewinds(recording.program, launch, recording.entries).interpreter
    is_parked = all(each.kind != "effect" for each in interpreter.pending.values())
    status = final_status(interpreter) or ("waiting" if is_parked else "interrupted")
    with store.transaction():
        if not store.create(launch, recording.program.text):
            raise Refused(f"{path} holds run {launch.id}, and so does another of these files")
        store.append(launch.id, recording.entries, None)
        store.release(launch.id, status, next_due(interpreter))
