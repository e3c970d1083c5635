import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from clustertrader.errors import InputError
from clustertrader.parallel import Workers, early_worker, side_process

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")

BUSY = """
import os, pathlib, sys, time
from clustertrader.parallel import Workers

def task(_):
    pathlib.Path(f"{os.getpid()}.started").touch()
    time.sleep(60)

def work():
    Workers(2).map(task, range(4), "")
"""
AS_COMMAND = """
from clustertrader.cli import main
from clustertrader.files import staged_output

@main.command()
def busy():
    with staged_output(pathlib.Path("out")):
        work()

main(["busy"])
"""


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("ending", "name", "status"),
    [("work()", "SIGTERM", -15), ("work()", "SIGKILL", -9), (AS_COMMAND, "SIGTERM", 143)],
    ids=["terminated", "killed", "command"],
)
def test_no_worker_outlives_its_parent(tmp_path, ending, name, status):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    parent = psutil.Popen([sys.executable, "-c", BUSY + ending], cwd=tmp_path, env=environment, stderr=subprocess.PIPE)
    children = []
    try:
        wait_for(lambda: len(list(tmp_path.glob("*.started"))) == 2, 50)
        children = parent.children(recursive=True)
        parent.send_signal(getattr(signal, name))
        assert parent.wait(20) == status
        wait_for(lambda: not any(map(is_alive, children)), 20)
        assert children and b"Traceback" not in parent.stderr.read()
        assert {path.suffix for path in tmp_path.iterdir()} == {".started"}
    finally:
        for process in filter(is_alive, [parent, *children]):
            process.kill()


def test_a_killed_worker_gives_one_message_and_the_next_job_runs():
    parent = os.getpid()

    def task(_):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(InputError, match="worker process was killed") as caught:
        Workers(2).map(task, range(30), "")
    assert caught.value.__suppress_context__
    assert Workers(2).map(abs, range(-30, 0), "") == list(range(30, 0, -1))


def test_a_side_process_ends_with_its_block():
    with side_process() as side:
        worker = psutil.Process(side.submit(os.getpid).result())
        side.submit(time.sleep, 60)
    assert not is_alive(worker)


@pytest.mark.parametrize("jobs", [None, 3])
def test_an_early_worker_imports_ahead_takes_tasks_and_ends_with_its_block(jobs, tmp_path, monkeypatch, recwarn):
    (tmp_path / "slow_library.py").write_text("import time; time.sleep(0.2)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("clustertrader.parallel.all_cores", lambda: 2)

    def task(_):
        time.sleep(0.01)
        return os.getpid(), "slow_library" in sys.modules

    with early_worker("slow_library", 2):
        served = set(Workers(jobs).map(task, range(80), ""))
        (early,) = [psutil.Process(pid) for pid, imported in served if imported]
    assert early.pid != os.getpid() and not is_alive(early) and not recwarn
