"""What every back end must do, and what is particular to the SQLite file."""

import gc
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import Refused
from flowc.stdlib.retrieval import rarity, sqlite, sqlite_file
from flowc.stdlib.retrieval.matrix import Matrix
from flowc.stdlib.retrieval.protocol import Entry
from tests.retrieval.opener import HOSTED, Opener

ALL_BUT_QDRANT = pytest.mark.parametrize("backend", ["sqlite", "postgres"])


@pytest.fixture(params=["sqlite", "postgres", "qdrant"])
def backend(request):
    return request.param


@pytest.fixture
def opener(request, tmp_path, backend):
    place = (
        request.getfixturevalue("postgres_url") if backend == "postgres" else tmp_path / "runs.db"
    )
    spec = {"qdrant": "local"} if backend == "qdrant" else {}
    return lambda: closing(Opener(place, **spec))


@pytest.fixture
def opened(opener):
    with opener() as opened:
        yield opened


def test_an_index_that_was_never_written_is_empty(opened):
    index = opened()
    index.delete(["a"])
    assert (index.exists(), index.count(), index.listing(), index.find("a")) == (False, 0, [], [])


def test_rare_words_count_for_more(opened):
    index = opened()
    index.add(a="the cat", b="the dog", c="the bird", d="a fish", e="a newt")
    first, *rest = index.search("the dog", 2)
    assert (first.id, first.text, first.score) == ("b", "the dog", 1)
    assert [0 < hit.score < 1 for hit in rest] == [True]


def test_entries_are_replaced_deleted_and_listed_by_age(opened):
    index = opened()
    index.add(a="one", b="two", c="three")
    index.upsert([Entry("a", "four", {"n": [4]})])
    index.delete(["b", "unknown"])
    assert index.listing() == [Entry("c", "three"), Entry("a", "four", {"n": [4]})]
    assert (index.count(), index.find("one two"), index.find("four")) == (2, [], ["a"])


def test_each_name_is_apart(opened):
    opened("a/b").add(x="shared word")
    opened("a:b").add(y="shared word")
    assert opened("a/b").find("word") == ["x"]
    opened("a/b").drop()
    assert (opened("a/b").find("word"), opened("a:b").find("word")) == ([], ["y"])


def test_long_names_and_those_that_differ_in_case_are_apart(opened, tmp_path):
    names = ["ada", "Ada", "é" * 256, "é" * 255 + "è"]
    for name in names:
        opened(name).upsert([Entry(name, "word")])
    assert [opened(name).find("word") for name in names] == [[name] for name in names]
    paths = [str(path).casefold() for path in tmp_path.rglob("*")]
    assert len(set(paths)) == len(paths)  # Some file systems ignore case.


def test_only_the_vectors_that_were_used_last_stay_in_memory(tmp_path, server, monkeypatch):
    monkeypatch.setattr(sqlite, "_MOST_IN_MEMORY", 2)

    def loaded():
        gc.collect()
        return sum(type(it) is Matrix for it in gc.get_objects())

    before = loaded()
    with closing(Opener(tmp_path / "runs.db")) as opened:
        for name in "abcde":
            opened(name, embedder=HOSTED).add(**{name: "petrol"})
        for name in "abcdea":
            assert opened(name, embedder=HOSTED).find("vehicle") == [name]
        assert loaded() - before == 2


def test_an_index_outlasts_its_engine(opener, server):
    with opener() as first:
        first(embedder=HOSTED).add(a="nectar", b="petrol")
    with opener() as second:
        assert second(embedder=HOSTED).find("vehicle", 1) == ["b"]


def test_a_query_is_never_syntax(opened):
    index = opened()
    index.add(a="honey", b="wax")
    for query in ['"honey', "honey AND", "NOT honey", "terms:honey", "NEAR(honey", "-honey*\0"]:
        assert index.find(query) == ["a"], query
    assert [index.find(query) for query in ["", " ", '"', "*", "hon*"]] == [[]] * 5


def test_any_script_is_found(opened):
    cases = {
        "首都": "東京は日本の首都です",
        "猫": "我的猫很可爱",
        "서울": "서울은 크다",
        "ไทย": "ภาษาไทยง่าย",
        "МОСКВА": "Москва большая",
        "हिन्दी": "यह हिन्दी है",
        "كتاب": "هذا كِتَاب",
        "cafe STRASSE": "Café Straße",
        "ｓｑｌ": "使用SQL查询",
    }
    index = opened()
    index.add(**cases)
    assert {query: index.find(query, 1) for query in cases} == {it: [it] for it in cases}


def test_with_an_embedder_both_meaning_and_words_count(opened, server):
    index = opened(embedder=HOSTED)
    index.add(bee="nectar", car="petrol", part="petrol pump XK42, by a bee")
    assert index.find("vehicle", 1) == ["car"]
    assert index.find("vehicle XK42", 2) == ["part", "car"]


@pytest.mark.parametrize(
    ("before", "after"), [(None, HOSTED), (HOSTED, None), (HOSTED, "openai/b")]
)
def test_another_embedder_is_refused_until_a_reset(opened, server, before, after):
    opened(embedder=before).add(a="nectar")
    index = opened(embedder=after)
    for attempt in (lambda: index.find("nectar"), lambda: index.add(b="wax")):
        with pytest.raises(Fault, match="was built with"):
            attempt()
    index.reset()
    index.add(b="nectar")
    assert index.find("nectar") == ["b"]


def test_vectors_of_another_length_are_refused(opened, server):
    index = opened(embedder=HOSTED)
    index.add(a="nectar")
    server.padding = 2
    with pytest.raises(Fault, match="vectors of 3 numbers, and now has vectors of 4"):
        index.find("nectar")


@ALL_BUT_QDRANT
def test_words_match_by_their_stems_and_count_by_how_often_they_come(opened):
    index = opened()
    index.add(a="refunds refunded soon", b="refunds come soon", c="parcels", d="boxes", e="bags")
    assert index.find("refunding") == ["a", "b"]


def test_any_text_is_kept_as_it_is(opened):
    texts = {"nul": "a\0b", "long": "é" * 3000, "quoted": "it's a \\ 'b':1", "wordless": "?!"}
    index = opened("scope\0'%s")
    index.upsert([Entry(id, text, {"text": text}) for id, text in texts.items()])
    index.delete(["\0"])
    assert index.listing() == [Entry(id, text, {"text": text}) for id, text in texts.items()]
    assert index.find(texts["long"]) == ["long"]


@ALL_BUT_QDRANT
def test_writers_may_start_and_write_together(opener, server):
    start = threading.Barrier(4)

    def write(name):
        with opener() as opened:
            index = opened(embedder=HOSTED)
            start.wait()
            for n in range(5):
                index.add(**{f"{name}{n}": "petrol", "shared": "nectar"})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with opener() as opened:
        index = opened(embedder=HOSTED)
        assert (index.count(), len(index.listing()), len(index.find("vehicle", 30))) == (21, 21, 21)


@ALL_BUT_QDRANT
def test_another_processs_writes_are_noticed(opener, server):
    with opener() as one, opener() as other:
        reader, writer = one(embedder=HOSTED), other(embedder=HOSTED)
        writer.add(a="nectar")
        assert reader.find("vehicle") == ["a"]
        writer.add(b="petrol")
        assert reader.find("vehicle") == ["b", "a"]
        writer.add(a="car", b="bee")
        assert reader.find("vehicle") == ["a", "b"]
        writer.delete(["a"])
        assert reader.find("vehicle") == ["b"]
        writer.reset()
        assert reader.find("vehicle") == []
        writer.add(c="car")
        assert reader.find("vehicle") == ["c"]


@ALL_BUT_QDRANT
def test_common_words_are_dropped_unless_there_are_no_others(opened, monkeypatch):
    monkeypatch.setattr(rarity, "_MATCHES_ALONE", 2)
    opened().add(a="the cat", b="the dog", c="the bird")
    assert (opened().find("the dog"), len(opened().find("the"))) == (["b"], 3)


def test_an_older_file_is_migrated_and_a_newer_one_left_untouched(tmp_path, monkeypatch):
    file = tmp_path / "runs.db-index"
    with closing(Opener(tmp_path / "runs.db")) as opened:
        opened().add(a="honey")
    with monkeypatch.context() as later, closing(Opener(tmp_path / "runs.db")) as opened:
        later.setattr(sqlite_file, "MIGRATIONS", (*sqlite_file.MIGRATIONS, ("CREATE TABLE t (c)",)))
        assert opened().find("honey") == ["a"]
    before = file.read_bytes()
    with closing(Opener(tmp_path / "runs.db")) as opened, pytest.raises(Fault, match="newer flowc"):
        opened().add(b="wax")
    assert file.read_bytes() == before


def test_some_other_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "runs.db-index")) as other:
        other.execute("CREATE TABLE mine (c)")
    with (
        closing(Opener(tmp_path / "runs.db")) as opened,
        pytest.raises(Fault, match="some other SQLite"),
    ):
        opened().add(a="honey")


def test_a_qdrant_server_that_fails_is_an_error_of_the_index(tmp_path, server):
    with closing(Opener(tmp_path / "runs.db", qdrant=server.url)) as opened:
        with pytest.raises(Fault, match="cannot use Qdrant"):
            opened().count()
        with pytest.raises(Refused, match="qdrant_key_env"):
            opened(qdrant_key_env="FLOWC_UNSET")
