"""Slurm clusters of one node on this host, in one folder, which listen only on the loopback."""

import contextlib
import getpass
import os
import socket
import subprocess
import time

from wrongpath.support import tools

CONFIGURATION = """\
ClusterName={name}
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={munge}
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=lab Nodes=localhost Default=YES State=UP
PartitionName=short Nodes=localhost MaxTime=5
PartitionName=cancelling Nodes=localhost PreemptMode=CANCEL
PartitionName=graceful Nodes=localhost GraceTime=2
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
"""
ACCOUNTED = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={port}
AccountingStoragePass={munge}
"""
ACCOUNTANT = """\
AuthInfo=socket={munge}
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={port}
SlurmUser={user}
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database}
StorageUser=root
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(holds, what):
    deadline = time.monotonic() + 240
    while not (found := holds()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


def ask(configuration, *argv):
    """The output of one of Slurm's commands, which is empty if it fails."""
    environment = os.environ | {"SLURM_CONF": str(configuration)}
    return subprocess.run(argv, env=environment, capture_output=True, text=True).stdout.strip()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _daemon(folder, program, package, *words):
    environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
    argv = [tools.require(program, package), *words]
    with (
        (folder / f"{program}.log").open("w") as log,
        subprocess.Popen(argv, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def _munge(folder):
    key = folder / "munge.key"
    key.touch(0o600)
    key.write_bytes(os.urandom(128))
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    words = ["--foreground", "--force", f"--socket={folder}/munge", *files]
    with _daemon(folder, "munged", "munge", *words):
        wait_until((folder / "munge").exists, "munged")
        yield folder / "munge"


@contextlib.contextmanager
def _accounting(folder, munge):
    """The database through which clusters know of each other. Gives their lines for it."""
    port, database, user = free_port(), free_port(), getpass.getuser()
    (folder / "data").mkdir()
    (folder / "slurmdbd.conf").touch(0o600)
    fields = {"folder": folder, "munge": munge, "port": port, "database": database, "user": user}
    (folder / "slurmdbd.conf").write_text(ACCOUNTANT.format(**fields))
    words = ["--no-defaults", f"--user={user}", f"--datadir={folder}/data", "--skip-grant-tables"]
    words += [f"--socket={folder}/sql", "--bind-address=127.0.0.1", f"--port={database}"]
    with _daemon(folder, "mariadbd", "mariadb-server-core", *words):
        wait_until(lambda: _listens(database), "MariaDB")
        with _daemon(folder, "slurmdbd", "slurmdbd", "-D"):
            wait_until(lambda: _listens(port), "slurmdbd")
            yield ACCOUNTED.format(**fields)


@contextlib.contextmanager
def _cluster(folder, munge, more):
    folder.mkdir()
    configuration, ports = folder / "slurm.conf", [free_port(), free_port()]
    fields = {"name": folder.name, "folder": folder, "munge": munge, "user": getpass.getuser()}
    configuration.write_text(more + CONFIGURATION.format(ports=ports, **fields))
    with (
        _daemon(folder, "slurmctld", "slurmctld", "-D", "-i"),
        _daemon(folder, "slurmd", "slurmd", "-D", "-N", "localhost"),
    ):
        wait_until(lambda: "idle" in ask(configuration, "sinfo", "--format=%T"), "Slurm")
        try:
            yield configuration
        finally:
            ask(configuration, "scancel", f"--user={getpass.getuser()}")
            wait_until(lambda: not ask(configuration, "squeue", "--noheader"), "the jobs' end")


@contextlib.contextmanager
def started(folder, names=("wrongpath",)):
    """Gives each cluster's path for SLURM_CONF."""
    with contextlib.ExitStack() as stack:
        munge = stack.enter_context(_munge(folder))
        more = stack.enter_context(_accounting(folder, munge)) if len(names) > 1 else ""
        yield [stack.enter_context(_cluster(folder / name, munge, more)) for name in names]
