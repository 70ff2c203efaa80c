import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from emma.base.errors import Invalid
from emma.base.worker import JobFailed, Limits, Worker
from emma.base.worker.places import Places, Submitter
from tests.base.worker import jobs
from tests.helpers import eventually


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        worker = Worker()

        def run(function, *arguments, **options):
            return runner.run(worker.run(function, *arguments, owner="alice", **options))

        run.runner, run.worker = runner, worker
        yield run
        runner.run(worker.close())


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def pid_in(file):
    return int(eventually(lambda: file.exists() and file.read_text()))


def test_a_job_runs_in_a_small_process_of_low_priority_that_is_used_again(run):
    pid, niceness, modules = run(jobs.about)
    assert pid != os.getpid()
    assert niceness > os.nice(0)
    assert not modules & {"sqlite3", "pytest", "pydantic", "httpx"}
    with pytest.raises(Invalid, match="no good") as raised:
        run(jobs.refuse)
    assert raised.value.code == "no_good"
    assert run(os.getpid) == pid


def test_a_job_that_fails_names_the_cause_and_the_next_one_runs(run, tmp_path, caplog):
    secret = "the private words"
    for job, limits, cause in (
        ([jobs.fault, secret], Limits(), r"fault in Emma \(KeyError\)"),
        ([jobs.crash], Limits(), "crashed"),
        ([jobs.grow], Limits(megabytes=100), "more than 100 MB"),
        ([jobs.stick, tmp_path / "pid"], Limits(seconds=0.2), "longer than 0.2 seconds"),
    ):
        pid = run(os.getpid)
        with pytest.raises(JobFailed, match=cause):
            run(*job, limits=limits)
        assert run(os.getpid) != pid
        eventually(lambda pid=pid: is_gone(pid))
    assert "in fault" in caplog.text
    assert secret not in caplog.text


def test_a_job_whose_process_dies_gets_one_more(run, tmp_path):
    assert run(jobs.crash_once, tmp_path / "flag") == "done"


@pytest.mark.parametrize("job", [[time.sleep, 600], [jobs.hang_while_answering]])
def test_a_process_that_hangs_is_ended_and_its_input_is_not_blamed(run, job):
    pid = run(os.getpid)
    with pytest.raises(JobFailed, match="longer than") as raised:
        run(*job, limits=Limits(seconds=0.5))
    assert raised.value.is_workers_fault
    assert run(os.getpid) != pid


def test_a_job_that_works_until_its_time_is_up_is_blamed(run, tmp_path, monkeypatch):
    monkeypatch.setattr("emma.base.worker.process.LEAST_CPU_SHARE", 0)  # However busy this machine is
    with pytest.raises(JobFailed) as raised:
        run(jobs.stick, tmp_path / "pid", limits=Limits(seconds=1))
    assert not raised.value.is_workers_fault


def test_a_process_that_cannot_start_fails_its_job_alone(run, monkeypatch):
    descriptors = psutil.Process().num_fds()
    with monkeypatch.context() as patch, pytest.raises(JobFailed, match="No process could be started"):
        patch.setattr("emma.base.worker.process.COMMAND", ["/no/such/python"])
        run(os.getpid)
    assert psutil.Process().num_fds() <= descriptors
    assert run(os.getpid)


def test_cancelling_a_job_kills_it(run, tmp_path):
    async def cancel():
        job = asyncio.create_task(run.worker.run(jobs.stick, tmp_path / "pid", owner="alice"))
        pid = await asyncio.to_thread(pid_in, tmp_path / "pid")
        job.cancel()
        await asyncio.to_thread(eventually, lambda: is_gone(pid))

    run.runner.run(cancel())


def test_an_idle_process_ends(run, monkeypatch):
    monkeypatch.setattr("emma.base.worker.worker.IDLE_SECONDS", 0.05)
    pid = run(os.getpid)
    run.runner.run(asyncio.to_thread(eventually, lambda: is_gone(pid)))
    assert run(os.getpid) != pid


def test_a_process_that_died_while_idle_costs_no_job(run):
    psutil.Process(pid := run(os.getpid)).kill()
    eventually(lambda: is_gone(pid))
    assert run(os.getpid) != pid


def test_no_process_outlives_a_killed_daemon(tmp_path):
    script = tmp_path / "daemon.py"  # With no guard for `__main__`, so that a worker must not run it again
    script.write_text(
        "import asyncio, sys\nfrom emma.base.worker import Worker\nfrom tests.base.worker import jobs\n"
        "asyncio.run(Worker().run(jobs.stick, sys.argv[1], owner='alice'))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    with subprocess.Popen([sys.executable, script, tmp_path / "pid"], env=environment) as daemon:
        pid = pid_in(tmp_path / "pid")
        started = [child.pid for child in psutil.Process(daemon.pid).children(recursive=True)]
        daemon.kill()
    assert pid in started
    eventually(lambda: all(map(is_gone, started)))


def admissions(*jobs, cancelled=()):
    """Queues jobs such as `a1`, a capital being in the background. Gives those that start at once, and the rest."""

    async def play():
        places, started, finish = Places(), [], {job: asyncio.Event() for job in jobs}

        async def work(job):
            async with places.take(Submitter(job[0].lower(), job[0].isupper())):
                started.append(job)
                await finish[job].wait()

        tasks = {job: asyncio.create_task(work(job)) for job in jobs}
        await asyncio.sleep(0)
        at_once = len(started)
        for job in cancelled:
            tasks[job].cancel()
        for job in started:
            finish[job].set()
            await asyncio.wait([tasks[job]])
            await asyncio.sleep(0)
        return " ".join(started[:at_once]), " ".join(started[at_once:])

    return asyncio.run(play())


def test_one_persons_jobs_never_fill_every_place():
    assert admissions("a1", "a2", "a3", "A4", "A5", "b1") == ("a1 A4 b1", "a2 A5 a3")


def test_background_jobs_leave_places_free_and_go_last():
    assert admissions("A1", "B1", "C1", "d1", "e1", "f1") == ("A1 B1 d1 e1", "f1 C1")


def test_people_take_turns():
    assert admissions("a1", "a2", "b1", "c1", "d1", "e1") == ("a1 b1 c1 d1", "e1 a2")


def test_a_job_that_is_cancelled_while_it_waits_holds_no_place():
    assert admissions("a1", "a2", "a3", cancelled=["a2"]) == ("a1", "a3")
