import importlib
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from flowc.compiler.python.imports import ImportFailure, import_function, import_module


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Makes folders of modules, and afterwards forgets that they were imported."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def make(name="flow", /, **modules):
        for module, text in modules.items():
            file = tmp_path / name / f"{module.replace('.', '/')}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text))
        return tmp_path / name

    before = set(sys.modules)
    yield make
    # All are found first, as a namespace package cannot be described once its parent has gone.
    for name in [it for it in set(sys.modules) - before if str(tmp_path) in repr(sys.modules[it])]:
        del sys.modules[name]


def failure(reference, folder):
    with pytest.raises(ImportFailure) as caught:
        import_function(reference, folder)
    assert "\n" not in str(caught.value)
    assert "_flowc" not in str(caught.value)
    return str(caught.value)


def test_a_module_beside_the_flow_is_imported_once(folder):
    home = folder(shop="def price(): return 3")
    assert import_function("shop:price", home)() == 3
    assert import_module("shop", home) is import_module("shop", home) is sys.modules["shop"]


def test_installed_modules_are_found_too(tmp_path, folder):
    assert import_function("os.path:basename", tmp_path)("a/b") == "b"


@pytest.mark.parametrize(
    "body",
    [
        "import stock\ndef who(): return stock.NAME",
        "def who():\n  import stock\n  return stock.NAME",
        "def who():\n  from stock import NAME\n  return NAME",
        "def who():\n  import parts.deep\n  return parts.deep.NAME",
        "def who():\n  from parts import deep\n  return deep.NAME",
    ],
)
def test_each_folder_gets_its_own_modules_and_their_siblings(folder, body):
    def make(name):
        constant = f"NAME = {name!r}"
        return folder(name, shop=body, stock=constant, **{"parts.deep": constant})

    functions = [import_function("shop:who", make(name)) for name in "abc"]
    assert [who() for who in reversed(functions)] == ["c", "b", "a"]


def test_folders_that_share_only_a_sibling_are_kept_apart(folder):
    body = "def who():\n  import stock\n  return stock.NAME"
    first = import_function("one:who", folder("a", one=body, stock="NAME = 'a'"))
    second = import_function("two:who", folder("b", two=body, stock="NAME = 'b'"))
    assert (second(), first()) == ("b", "a")


def test_threads_importing_at_once_get_one_module_for_each_folder(folder):
    homes = [folder(f"f{n}", shop="from stock import N", stock=f"N = {n}") for n in range(8)]
    with ThreadPoolExecutor(16) as pool:
        modules = list(pool.map(lambda home: import_module("shop", home), homes * 4))
    assert [module.N for module in modules] == list(range(8)) * 4
    assert len(set(modules)) == 8


def test_a_file_the_host_has_imported_is_the_same_module_under_any_name(folder, monkeypatch):
    root = folder(**{"app.__init__": "", "app.shop": "orders = []"})
    monkeypatch.syspath_prepend(root)
    hosts = importlib.import_module("app.shop")
    assert import_module("shop", root / "app") is hosts


def test_a_module_named_like_a_standard_one_hides_nothing_from_the_host(folder):
    assert import_function("random:roll", folder(random="def roll(): return 4"))() == 4
    assert hasattr(importlib.import_module("random"), "shuffle")


def test_a_bare_directory_does_not_hide_an_installed_module(folder):
    home = folder(**{"json.notes": ""})
    assert import_function("json:loads", home)("1") == 1


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\ndef f(:", "syntax error (shop.py, line 2)"),
        ("x = 1\n1 / 0", "raised ZeroDivisionError (shop.py, line 2): division by zero"),
        ("import json\njson.loads('')", "raised JSONDecodeError (shop.py, line 2)"),
        ("import sys\nsys.exit(3)", "called sys.exit(3) (shop.py, line 2)"),
        ("import absent_package", "`absent_package` (shop.py, line 1), which is not installed"),
        ("from stock import g\ndef f(): ...", "circular import (stock.py, line 1)"),
        ("def ff(): ...", "`shop` has no function `f`; did you mean `ff`?"),
        ("f = 3", "of type int, not a function"),
    ],
)
def test_a_failure_names_its_cause(folder, source, words, crowded):
    if crowded:
        import_module("shop", folder("other", shop=""))
    home = folder(shop=source, stock="from shop import f\ndef g(): ...")
    assert words in failure("shop:f", home)


def test_a_missing_module_suggests_a_neighbour(folder):
    assert "did you mean `shop`?" in failure("shopp:f", folder(shop=""))


def test_another_flows_module_is_not_lent_to_a_folder_that_lacks_it(folder):
    import_module("shop", folder("other", shop="def f(): ..."))
    assert "no Python module named `shop`" in failure("shop:f", folder(stock=""))


def test_a_module_that_loads_its_own_flow_too_early_is_called_circular(folder):
    source = """
        from pathlib import Path
        from flowc.compiler.python.imports import import_function
        import_function("shop:f", Path(__file__).parent)
        def f(): ...
    """
    assert "circular import" in failure("shop:f", folder(shop=source))


@pytest.mark.parametrize("reference", ["shop", "shop:", ":f", "../shop:f"])
def test_a_malformed_reference_is_refused(folder, reference):
    assert "module" in failure(reference, folder(shop=""))


def test_a_module_can_be_imported_once_it_is_mended(folder):
    failure("shop:f", folder(shop="raise ValueError"))
    assert import_function("shop:f", folder(shop="def f(): return 'mended'"))() == "mended"
