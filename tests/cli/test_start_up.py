"""Start-up time is imports, so these pin what each kind of command may import."""

import subprocess
import sys

import pytest

TWO_STEPS = """
from kit import double, send
flow main() -> str { n = double(2); return send("Ada", n) with retry=2 }
"""
ASKS = "from kit import double\nflow main() -> int { return double(2) with approve=True }"

# Runs what follows it, then lists the modules that that has loaded.
WATCHED = """
import atexit, sys
at_start = set(sys.modules)
atexit.register(lambda: open("loaded", "w").write(" ".join(set(sys.modules) - at_start)))
"""

RARELY_NEEDED = (
    "flowc.building",
    "flowc.compiler.printers",
    "flowc.dsl.python",
    "flowc.recordings",
    "flowc.stdlib.models.client",
    "flowc.stdlib.models.interface",
    "flowc.testing",
)


@pytest.fixture
def loaded_by(folder):
    def loaded_by(*arguments, code="from flowc.cli import main; main()"):
        done = subprocess.run([sys.executable, "-c", WATCHED + code, *arguments], check=False)
        assert done.returncode == 0
        return set((folder / "loaded").read_text().split())

    return loaded_by


def libraries_among(modules):
    packages = {name.partition(".")[0] for name in modules if not name.startswith("_")}
    return packages - sys.stdlib_module_names - {"flowc", "kit"}


def test_importing_the_package_loads_none_of_its_parts(loaded_by):
    modules = loaded_by(code="import flowc")
    assert {name for name in modules if name.startswith("flowc")} == {"flowc"}
    assert not libraries_among(modules)


def test_a_run_with_plain_tools_loads_three_libraries(loaded_by, write):
    write(TWO_STEPS)
    modules = loaded_by("run", "a.flow")
    assert libraries_among(modules) == {"click", "lark", "orjson"}
    assert not [name for name in modules if name.startswith(RARELY_NEEDED)]


def test_going_on_with_a_run_loads_no_compiler(flowc, loaded_by, write):
    write(ASKS)
    flowc("run", "a.flow", "--id", "r")
    compiler = ("lark", "flowc.compiler.checker", "flowc.compiler.lowering", "flowc.flows.pipeline")
    unwanted = (*compiler, "networkx", "rich", "httpx", *RARELY_NEEDED)
    for command in ("approve", "resume"):
        assert not [name for name in loaded_by(command, "r") if name.startswith(unwanted)]
