OLD = 'flow main() -> str {\n  name = input("Name?")\n  return "Hello {name}"\n}\n'
NEW = OLD.replace("Hello", "Welcome")


def test_it_moves_the_waiting_runs_of_that_file(flowc, write):
    write(OLD)
    write(OLD, "b.flow")
    question = flowc("run", "a.flow", "--id", "a", "--json").json["waiting"][0]["id"]
    flowc("run", "b.flow", "--id", "b")
    write(NEW)

    dry = flowc("migrate", "a.flow", "--dry-run")
    assert (dry.status, dry.out, dry.err) == (0, "a can move\n", "Would move 1 of 1 run.\n")
    moved = flowc("migrate", "a.flow", "--json").json
    assert moved == [{"id": "a", "status": "moved", "reason": None}]
    assert flowc("migrate", "a.flow").out == "a has this version already\n"
    assert flowc("answer", "a", question, '"Ada"').out == "Welcome Ada\n"
    assert "migrate" in flowc("show", "a").out
    assert "No run of a.flow is waiting" in flowc("migrate", "a.flow").err
    assert flowc("migrate", "a.flow", "--from", "b.flow").out == "b moved\n"


def test_it_says_why_not(flowc, write):
    write(OLD)
    flowc("run", "a.flow", "--id", "a")
    write(OLD.replace("Name?", "Age?"), "b.flow")
    ending = flowc("migrate", "b.flow", "a")
    assert ending.status == 1
    assert ending.out.startswith("a cannot move: it waits at `name` (b.flow:2)")
    assert "not a run of the old" in flowc("migrate", "a.flow", "a", "--from", "b.flow").out
    assert flowc("migrate", "b.flow", "a", "nobody").status == 2
