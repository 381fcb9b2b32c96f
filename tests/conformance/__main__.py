"""Runs the conformance cases on SQLite, on PostgreSQL and on Temporal, each in a new store."""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.conformance.places import SUITE, name_of, on_postgres, on_sqlite, on_temporal

PLACES = {
    "sqlite": (on_sqlite, ()),
    "postgres": (on_postgres, ("FLOWC_TEST_POSTGRES_URL",)),
    "temporal": (on_temporal, ("FLOWC_TEST_POSTGRES_URL", "FLOWC_TEST_TEMPORAL")),
}


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.conformance", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[SUITE / "cases"])
    parser.add_argument("--on", action="append", choices=PLACES, help="by default, all three")
    options = parser.parse_args()
    places, cases = options.on or list(PLACES), []
    for variable in [variable for place in places for variable in PLACES[place][1]]:
        if not os.environ.get(variable):
            parser.error(f"{variable} is not set; `make conformance` starts the service")
    for path in options.paths:
        found = [path] if path.is_file() else sorted(path.rglob("*.flow"))
        if not found:
            parser.error(f"there are no cases at {path}")
        cases += [case.resolve() for case in found]
    return places, cases


def failures_on(place, cases):
    start, failed = time.monotonic(), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for case, complaint in zip(cases, pool.map(PLACES[place][0], cases), strict=True):
            if complaint:
                failed += 1
                print(f"FAIL on {place}, {name_of(case)}: {complaint}", flush=True)
    seconds = time.monotonic() - start
    print(f"{place}: {len(cases) - failed} passed, {failed} failed in {seconds:.0f} s", flush=True)
    return failed


places, cases = parse()
sys.exit(1 if sum(failures_on(place, cases) for place in places) else 0)
