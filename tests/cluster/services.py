"""A real one-node Slurm, PostgreSQL and the MLflow server of docker/, private and on loopback."""

import getpass
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

SERVE = Path(__file__).parents[2] / "docker" / "serve.sh"
NOBODY = 65534
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def base_environment():
    """Nothing of the caller's may lead to a real cluster, database or tracking server."""
    theirs = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "PG", "MLFLOW")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    debians = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))
    path = [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin", *debians]
    return kept | {"PATH": os.pathsep.join(path), "no_proxy": "127.0.0.1"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


def output(command, environment):
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()


@contextmanager
def background(command, log, **options):
    """Ends the process and its children on leaving."""
    with log.open("w") as file:
        process = subprocess.Popen(
            command, stdout=file, stderr=file, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def daemon(command, folder, ready, **options):
    log = folder / f"{Path(command[0]).name}.log"
    with background(command, log, cwd=folder, **options) as process:
        wait_until(lambda: process.poll() is not None or ready(), log.stem)
        assert process.poll() is None, log.read_text()
        yield


@contextmanager
def private_folder():
    """Not under pytest's, which is closed to other users and too long a path for a socket."""
    with tempfile.TemporaryDirectory(prefix="forewarn-") as name:
        yield Path(name)


@contextmanager
def slurm():
    """Yields the variables that lead to it. It keeps no accounts, so `sacct` fails."""
    with private_folder() as folder:
        conf, key, munge_socket = (folder / n for n in ("slurm.conf", "key", "munge.socket"))
        conf.write_text(
            SLURM_CONF.format(
                host=socket.gethostname().partition(".")[0],
                user=getpass.getuser(),
                folder=folder,
                controller_port=free_port(),
                node_port=free_port(),
            )
        )
        key.touch(0o600)
        key.write_bytes(secrets.token_bytes(128))
        # --force, because munged wants its socket open to every user, and this one is not.
        munged = ["munged", "--foreground", "--force", f"--socket={munge_socket}"]
        munged += [f"--key-file={key}", f"--pid-file={folder}/pid", f"--seed-file={folder}/seed"]
        env = base_environment() | {"SLURM_CONF": str(conf)}

        def node_state():
            return output(["sinfo", "--noheader", "--format=%T"], env)

        def jobs():
            return output(["squeue", "--noheader", "--format=%A"], env).split()

        with (
            daemon(munged, folder, munge_socket.exists, env=env),
            daemon(["slurmctld", "-D"], folder, node_state, env=env),
            daemon(["slurmd", "-D"], folder, lambda: node_state() == "idle", env=env),
        ):
            try:
                yield {"SLURM_CONF": str(conf)}
            finally:  # jobs would outlive the daemons
                if left := jobs():
                    output(["scancel", *left], env)
                    wait_until(lambda: not jobs(), "cancelled jobs to end")


@contextmanager
def postgres():
    """Yields the variables that lead to it."""
    port, password = str(free_port()), secrets.token_hex()
    access = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "postgres", "PGPASSWORD": password}
    env = base_environment() | access
    with private_folder() as folder:
        (folder / "password").write_text(password)
        user = NOBODY if os.geteuid() == 0 else None  # PostgreSQL does not run as root
        if user:
            shutil.chown(folder, user)
        initdb = ["initdb", "-Ddata", "-Upostgres", "--pwfile=password", "-Ascram-sha-256", "-N"]
        subprocess.run(
            [*initdb, "-EUTF8", "--no-locale"], cwd=folder, env=env, user=user, check=True
        )
        command = ["postgres", "-Ddata", "-h127.0.0.1", "-F", "--unix_socket_directories="]

        def ready():
            return "accepting" in output(["pg_isready"], env)

        with daemon(command, folder, ready, env=env, user=user):
            yield access


@contextmanager
def mlflow_server(database):
    """Yields the variables that lead to it, for one of two ordinary accounts with one password."""
    port, admin, password = str(free_port()), secrets.token_hex(), secrets.token_hex()
    uri = f"http://127.0.0.1:{port}"
    with private_folder() as folder, requests.Session() as http:
        http.trust_env = False  # no proxy
        settings = {
            "MLFLOW_AUTH_ADMIN_PASSWORD": admin,
            "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(),
            "MLFLOW_ARTIFACTS_DESTINATION": str(folder / "artifacts"),
        }

        def ready():
            with suppress(requests.ConnectionError):
                return http.get(f"{uri}/health").ok

        command = ["sh", SERVE, "--host", "127.0.0.1", "--port", port, "--workers", "1"]
        with daemon(command, folder, ready, env=base_environment() | database | settings):
            http.auth = ("admin", admin)
            for name in ("physicist", "colleague"):
                account = {"username": name, "password": password}
                http.post(f"{uri}/api/2.0/mlflow/users/create", json=account).raise_for_status()
            yield {
                "MLFLOW_TRACKING_URI": uri,
                "MLFLOW_TRACKING_USERNAME": "physicist",
                "MLFLOW_TRACKING_PASSWORD": password,
            }
