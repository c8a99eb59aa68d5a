import os
import subprocess
import sys
import time

import pytest

from irdc.hw import cache, progress

MAKE = """
import sys
from irdc.hw.cache import cached
folder = cached("things", sys.argv[1:], lambda new: (new / "data").write_bytes(bytes(1000)), "")
print(folder, flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("IRDC_CACHE", str(tmp_path))
    monkeypatch.setenv("IRDC_CACHE_GB", "3.5e-6")  # Three results
    return tmp_path / "things"


def command(name):
    """Another command, which uses one result until its input is closed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", MAKE, name], **pipes)


def use(*names):
    for name in names:
        command(name).communicate()


def kept(root):
    names = {cache.digest([name])[:24]: name for name in "abcdef"}
    return "".join(sorted(names[path.parent.name] for path in root.glob("*/data")))


def test_the_least_recently_used_result_goes_first(root):
    use("a", "b", "c", "a", "d")
    assert kept(root) == "acd"
    assert len(list(root.iterdir())) <= 2 * 3 + 1  # It takes its lock file along.


def test_a_result_stays_while_any_command_has_it(root, monkeypatch):
    monkeypatch.setenv("IRDC_CACHE_GB", "0")
    with command("a") as running:
        running.stdout.readline()
        cache.cached("things", ["b"], lambda new: (new / "data").touch(), "")
        use("c", "d")
        assert kept(root) == "abd"
    cache.prune(0)
    assert kept(root) == "b"


def test_idle_results_and_leftovers_go_but_nothing_else_does(root, tmp_path):
    use("a", "b")
    mine = [tmp_path / "photos" / ("0" * 24), root / "notes", root / ("1" * 24 + " copy")]
    old = [*mine, root / ("2" * 24 + ".partial"), root / cache.digest(["a"])[:24]]
    for folder in old:
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder, (0, time.time() - 31 * 24 * 3600))
    use("c")
    assert kept(root) == "bc"
    assert [folder for folder in old if folder.exists()] == mine


def test_a_failure_leaves_no_result(root):
    with pytest.raises(ZeroDivisionError):
        cache.cached("things", ["a"], lambda new: (new / "data").touch() or 1 / 0, "")
    assert not list(root.glob("*/"))


def test_only_a_slow_step_speaks_when_output_is_redirected(capsys, monkeypatch):
    with progress.working("Quick"):
        pass
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    said = ""
    with progress.working("Slow"):
        while not said.endswith("\n"):
            time.sleep(0.01)
            said += capsys.readouterr().err
    assert said == "Slow\n"
