"""A real scheduler and two real workers, on the loopback interface."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from distributed import Client

from fewfold import InputError
from fewfold.api.starting import prepare
from fewfold.errors import JobError
from fewfold.execution import cluster, scheduler
from fewfold.execution.progress import Pace
from fewfold.options import Options
from tests.small_study import (
    FLAGS,
    OPTIONS,
    python,
    reference,
    run,
    table,
    wait_until,
    without_source,
)

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A client, and the workers' processes."""
    reference()  # The kernels are compiled once, here.
    home = tmp_path_factory.mktemp("dask")
    meet = ("--scheduler-file", home / "scheduler.json")
    with ExitStack() as stack:

        def start(*arguments):
            command = ("-m", "dask", *arguments, *meet, *LOCAL)
            env = {"DASK_TEMPORARY_DIRECTORY": str(home)}
            return stack.enter_context(python(*command, cwd=home, env=env, **QUIET))

        start("scheduler", "--port", 0)
        workers = [start("worker", "--nthreads", 1, "--no-nanny") for _ in range(2)]
        client = Client(scheduler_file=str(meet[1]), timeout=120, set_as_default=False)
        stack.enter_context(client).wait_for_workers(2, timeout=120)
        yield client, workers


def parcels(client):
    held = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in held.values() for name in names if name.startswith("fewfold")]


def test_an_address_gives_the_local_result(dask, cli, tmp_path):
    client, _ = dask
    table().to_csv(data := tmp_path / "table.csv", index=False)
    address = client.scheduler.address
    done = cli("study", data, "--target", "y", *FLAGS, "--scheduler", address, "--json")
    assert without_source(json.loads(done.stdout)) == without_source(reference().result)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert not parcels(client)
    assert run(scheduler=address, dry_run=True).workers == 2


def jobs_of(work, count):
    @dataclass(frozen=True)
    class Job:
        key: str

        def run(self, context):
            return work(context)

    return [Job(f"job-{n}") for n in range(count)]


@pytest.fixture
def context():
    return prepare(table(), "y", Options.of(**OPTIONS))


def test_each_worker_gets_the_table_once_and_a_failure_is_named(dask, context):
    def count_uses(context):
        vars(context)["uses"] = vars(context).get("uses", 0) + 1
        return context.uses

    uses = []
    with cluster.dispatching(
        dask[0], context, lambda _, checkpoint: uses.append(checkpoint.record)
    ) as go:
        go(jobs_of(count_uses, 10))
        go(jobs_of(count_uses, 20)[10:])
        with pytest.raises(JobError, match=r'"job-0" failed.*ZeroDivisionError'):
            go(jobs_of(lambda _: 1 / 0, 1))
    assert len(uses) == 20 and uses.count(1) <= 2


def test_a_client_that_vanishes_leaves_no_table_behind(dask, context):
    other = Client(dask[0].scheduler.address, set_as_default=False)
    with cluster.dispatching(other, context, print):
        assert len(parcels(dask[0])) == 2
        other.close()
        wait_until(lambda: not parcels(dask[0]))
    with pytest.raises(InputError, match="client is closed"):
        run(scheduler=other)


@pytest.mark.parametrize(
    ("module", "change", "message"),
    [
        (scheduler, {"fewfold": "0.0.7"}, r"scheduler has fewfold .* has fewfold 0\.0\.7"),
        (scheduler, {"numpy": "1.26"}, r"worker tcp://127.* has numpy .* has numpy 1\.26"),
        (cluster, {"code": "edited"}, "worker tcp://127.* has another build of fewfold"),
    ],
)
def test_a_version_mismatch_is_a_clear_error(dask, monkeypatch, module, change, message):
    ours = {**module.software(), **change}
    monkeypatch.setattr(module, "software", lambda: ours)
    with pytest.raises(InputError, match=message):
        run(scheduler=dask[0])


def test_workers_without_the_memory_are_refused(context):
    with pytest.raises(InputError, match="the largest has 20 MB"):
        scheduler._check_memory({"a": {"memory_limit": 1e7}, "b": {"memory_limit": 2e7}}, context)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch, tmp_path):
    monkeypatch.setattr(scheduler, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f'no Dask scheduler answers at "{address}"'):
            run(scheduler=address, out=tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install distributed$"):
        run(scheduler="tcp://127.0.0.1:1")


def test_a_lost_worker_changes_nothing(dask, monkeypatch):
    """It comes last, as the cluster is a worker short afterwards."""
    (client, workers), add, keys = dask, Pace.add, []

    def kill_midway(pace, key, *rest):
        if len(keys) == 2:
            workers[0].kill()
        keys.append(key)
        add(pace, key, *rest)

    monkeypatch.setattr(Pace, "add", kill_midway)
    assert run(scheduler=client).result == reference().result
    assert len(keys) == len(set(keys)) and len(client.nthreads()) == 1
