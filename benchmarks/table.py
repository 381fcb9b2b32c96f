"""Rows as a Markdown table, padded so that it reads well in a terminal too."""

from collections.abc import Iterable, Iterator

from benchmarks.rows import Row

HEADER = ("workload", "flowc", "against", "its figure", "flowc is", "target", "result")


def table(rows: Iterable[Row]) -> str:
    columns = [column for column in zip(HEADER, *_cells(rows), strict=True) if any(column[1:])]
    lines = list(zip(*columns, strict=True))
    widths = [max(map(len, column)) for column in columns]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cells(rows: Iterable[Row]) -> Iterator[tuple[str, ...]]:
    above = None
    for row in rows:
        ours = (row.measure, row.unit.show(row.ours))
        left_out = row.rival and row.theirs is None
        if left_out and ours == above:
            continue
        comparison = (
            row.rival,
            "" if row.theirs is None else row.unit.show(row.theirs),
            row.ratio,
            row.target.show(row.unit) if row.target else "",
            row.verdict,
        )
        yield (*(("", "") if ours == above else ours), *(("",) * 5 if left_out else comparison))
        above = ours
