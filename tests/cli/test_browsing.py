def test_looking_at_no_runs_makes_no_store(flowc, folder):
    assert flowc("runs", "--json").json == []
    assert "no runs" in flowc("runs").err
    assert not (folder / ".flowc").exists()


def test_runs_are_listed_newest_first_up_to_the_limit(flowc, write):
    write('flow main(go: bool) -> bool { return go or approve("Go?") }')
    for id, go in (("old", "true"), ("[red]mid", "true"), ("new", "false")):
        flowc("run", "a.flow", "--id", id, f"go={go}")
    done = flowc("runs", "--limit", "2")
    assert [line.split()[:3] for line in done.out.splitlines()] == [
        ["RUN", "FLOW", "STATUS"],
        ["new", "a", "waiting"],
        ["[red]mid", "a", "completed"],
    ]
    assert "--limit" in done.err
    assert [run["id"] for run in flowc("runs", "--json").json] == ["new", "[red]mid", "old"]


def test_show_tells_the_story_and_what_to_do_next(flowc, write):
    write("""
        from kit import double
        flow main(n: int) -> bool {
          twice = double(n)
          return approve("Is {twice} right?")
        }
    """)
    flowc("run", "a.flow", "--id", "r", "n=21")
    done = flowc("show", "r")
    assert done.status == 0
    for told in ("Run r: waiting", "1 tool call", "n = 21", "twice = 42", "Is 42 right?"):
        assert told in done.out
    flowc(*done.suggested("approve")[0])
    assert flowc("show", "r").out.endswith("Output\n  true\n")


def test_show_has_each_attempt_but_not_the_pauses_between(flowc, write):
    write("""
        from kit import need
        flow main() -> str { return need("x") with retry=1, retry_on="any", backoff=1ms }
    """)
    flowc("run", "a.flow", "--id", "r")
    done = flowc("show", "r")
    assert done.out.count("FileNotFoundError") == 3
    assert ".retry" not in done.out
    assert done.suggested("resume") == [["resume", "r"]]
    assert ".retry" in flowc("show", "r", "--json").out


def test_show_clips_what_is_long_unless_asked_for_json(flowc, write):
    write("""
        from kit import double
        flow main(text: str) -> Any { return map n in range(200) { yield double(n) } }
    """)
    text = "x" * 10_000
    flowc("run", "a.flow", "--id", "r", f"text={text}")
    shown = flowc("show", "r").out
    assert "150 more steps" in shown
    assert len(shown) < len(text)
    whole = flowc("show", "r", "--json").json
    assert whole["inputs"] == {"text": text}
    assert sum(entry["label"] == "double" for entry in whole["journal"]) == 200
