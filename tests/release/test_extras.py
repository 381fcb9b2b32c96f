import sys
import tomllib
from pathlib import Path

import pytest

from flowc import Refused, extras

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))


@pytest.mark.parametrize("extra", extras._MODULES)
def test_a_missing_extra_names_one_that_can_be_installed(extra, monkeypatch):
    assert extra in PROJECT["project"]["optional-dependencies"]
    monkeypatch.setitem(sys.modules, extras._MODULES[extra][-1], None)
    with pytest.raises(Refused) as refusal:
        extras.require(extra, "this", Refused)
    assert str(refusal.value) == f"this needs an extra: pip install 'flowc[{extra}]'"
