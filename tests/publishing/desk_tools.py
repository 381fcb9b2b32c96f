import asyncio
import os
from pathlib import Path

import flowc


def note(text: str, context: flowc.Context) -> str:
    print("noting", text)
    os.write(1, b"not JSON\n")
    context.progress(f"noting {text}")
    with Path("notes.txt").open("a") as notes:
        notes.write(f"{text}\n")
    return text


async def hold(name: str) -> str:
    Path(f"{name}.held").write_text(str(os.getpid()))
    while not Path(f"{name}.go").exists():
        await asyncio.sleep(0.02)
    return name
