"""A search of Markdown files, line by line."""

from pathlib import Path

MOST_LINES = 12


def search(query: str, folder: str) -> list[str]:
    """Find the lines that hold the most words of the query, each after the name of its file."""
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"there is no folder at `{folder}`")
    words = query.lower().split()
    scored = [
        (sum(word in line.lower() for word in words), f"{file.relative_to(folder)}: {line}")
        for file in sorted(Path(folder).rglob("*.md"))
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    ]
    scored.sort(key=lambda found: -found[0])
    return [line for score, line in scored[:MOST_LINES] if score]
