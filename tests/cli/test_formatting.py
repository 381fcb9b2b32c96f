import os
import stat
import subprocess
from pathlib import Path

import pytest

MESSY, TIDY = 'X=[ 1,2 ]\nY="""\n a\n"""\n', 'X = [1, 2]\nY = """\n a\n"""\n'


def test_folders_are_searched_but_not_what_is_hidden_or_installed(flowc, write, folder):
    for name in ("deep/er", ".git", "node_modules", "env"):
        (folder / name).mkdir(parents=True)
        write(MESSY, f"{name}/a.flow")
    write("", "env/pyvenv.cfg")
    write(TIDY)
    (folder / "deep/loop").symlink_to(folder)
    untouched = Path("a.flow").stat()

    ending = flowc("fmt")
    assert ending.status == 0
    assert ending.err == "Formatted deep/er/a.flow\n1 file formatted, 1 file already formatted.\n"
    assert Path("deep/er/a.flow").read_text() == TIDY
    assert Path("env/a.flow").read_text() == MESSY
    assert Path("a.flow").stat().st_ino == untouched.st_ino
    assert flowc("fmt", "--check").status == 0


def test_check_writes_nothing_and_counts_a_file_once(flowc, write):
    write(MESSY)
    ending = flowc("fmt", "--check", ".", "a.flow")
    assert (ending.status, ending.err) == (1, "Would format a.flow\n1 file would change.\n")
    assert Path("a.flow").read_text() == MESSY


def test_the_diff_can_be_applied(flowc, write):
    write("# form\ffeed\n" + MESSY.rstrip())
    ending = flowc("fmt", "--diff")
    assert ending.status == 1
    subprocess.run(["git", "apply", "-p0"], input=ending.out, text=True, check=True)
    assert Path("a.flow").read_text() == "# form\ffeed\n" + TIDY


def test_a_syntax_error_is_reported_and_the_other_files_are_formatted(flowc, write):
    write("X=(1")
    write(MESSY, "b.flow")
    ending = flowc("fmt")
    assert ending.status == 2
    assert "--> a.flow:1:" in ending.err
    assert (Path("a.flow").read_text(), Path("b.flow").read_text()) == ("X=(1", TIDY)


def test_no_python_is_imported(flowc, write):
    write("open('imported', 'w').close()", "helper.py")
    write("from helper import  nothing")
    assert flowc("fmt").status == 0
    assert not Path("imported").exists()


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_byte_order_mark_and_the_line_ends_are_kept(flowc, write, mark, line_end):
    write(mark + MESSY.replace("\n", line_end, 1))
    assert flowc("fmt").status == 0
    assert Path("a.flow").read_bytes() == (mark + TIDY.replace("\n", line_end)).encode()
    assert flowc("fmt", "--check").status == 0


def test_a_link_and_its_target_s_mode_are_kept(flowc, write, folder):
    write(MESSY, "target")
    Path("target").chmod(0o750)
    Path("a.flow").symlink_to("target")
    assert flowc("fmt", "a.flow").status == 0
    assert Path("a.flow").is_symlink()
    assert Path("target").read_text() == TIDY
    assert stat.S_IMODE(Path("target").stat().st_mode) == 0o750


def test_a_failed_write_leaves_the_file_and_nothing_else(flowc, write, folder, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    write(MESSY)
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    ending = flowc("fmt")
    assert ending.status == 2
    assert "cannot format a.flow: No space left" in ending.err
    assert Path("a.flow").read_text() == MESSY
    assert sorted(path.name for path in folder.iterdir()) == ["a.flow", "kit.py"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.flow", "No such file"),
        ("kit.py", "does not end in .flow"),
        ("pipe.flow", "not a regular file"),
        ("locked.flow", "read-only"),
        ("wide.flow", "UTF-16"),
        ("loop.flow", "symbolic links"),
    ],
)
def test_what_cannot_be_formatted_is_refused_with_the_cause(flowc, write, name, cause):
    os.mkfifo("pipe.flow")
    write(MESSY, "locked.flow")
    Path("locked.flow").chmod(0o444)
    write(MESSY.encode("utf-16"), "wide.flow")
    Path("loop.flow").symlink_to("loop.flow")
    ending = flowc("fmt", name)
    assert ending.status == 2
    assert cause in ending.err


@pytest.mark.parametrize(
    ("flags", "typed", "status", "out"),
    [([], MESSY, 0, TIDY), ([], "", 0, ""), ([], "X=(", 2, ""), (["--check"], MESSY, 1, "")],
)
def test_standard_input(spawn, flags, typed, status, out):
    ending = spawn("fmt", "-", *flags).ending(typed)
    assert (ending.status, ending.out) == (status, out)


def test_json(flowc, write):
    write(MESSY)
    write(TIDY, "b.flow")
    write("X=(", "c.flow")
    changed, unchanged, refused = flowc("fmt", "--diff", "--json").json
    assert (changed["status"], unchanged["status"]) == ("changed", "unchanged")
    assert "+X = [1, 2]\n" in changed["diff"]
    assert (refused["status"], refused["diagnostics"][0]["file"]) == ("refused", "c.flow")
