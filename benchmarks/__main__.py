"""Measures flowc beside its peers, and prints the figures against their targets."""

import argparse
import os
import shutil
import sys
import time
from collections import defaultdict

from benchmarks import page, workloads
from benchmarks.lab import Lab
from benchmarks.table import table
from benchmarks.trials import ROOT, InvalidTrial

PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", help=f"some of {','.join(workloads.NAMES)}")
    parser.add_argument("--flowc-only", action="store_true", help="leave the peers out")
    parser.add_argument("--peers", default=str(PEERS_PYTHON), help="the peers' interpreter")
    parser.add_argument("--scale", type=float, default=1, help="multiply each size by this")
    parser.add_argument("--rounds", type=int, help="at most this many rounds")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures in docs/")
    options = parser.parse_args()
    if options.scale <= 0 or (options.rounds is not None and options.rounds <= 0):
        parser.error("--scale and --rounds must be more than 0")
    if options.publish and (options.only or options.flowc_only):
        parser.error("--publish needs every workload and every peer")
    if not options.flowc_only and not shutil.which(options.peers):
        parser.error(f"no interpreter at {options.peers}; `make bench` installs the peers")
    options.names = options.only.split(",") if options.only else workloads.NAMES
    if unknown := [name for name in options.names if name not in workloads.NAMES]:
        parser.error(f"no workload `{unknown[0]}`; there are {', '.join(workloads.NAMES)}")
    for name in options.names:
        if unset := workloads.unset_variables(name):
            parser.error(f"`{name}` needs {unset[0]}; `make bench` starts the service")
    return options


def main() -> None:
    options = parse()
    lab = Lab(None if options.flowc_only else options.peers, options.scale, options.rounds)
    pages, (load, *_) = defaultdict(list), os.getloadavg()
    for name in options.names:
        start = time.monotonic()
        try:
            pages[workloads.page_of(name)] += workloads.load(name).compare(lab)
        except InvalidTrial as error:
            sys.exit(f"error: {error}")
        print(f"{name}: measured in {time.monotonic() - start:.0f} s", file=sys.stderr)
    print("\n\n".join(map(table, pages.values())))
    if options.publish:
        page.publish(pages, lab, load)


main()
