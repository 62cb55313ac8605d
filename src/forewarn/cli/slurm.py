"""Following a sweep's Slurm jobs, where submitit alone would lose track of them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from submitit.core.utils import FailedJobError, UncompletedJobError
from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

from forewarn.errors import ForewarnError


class QueueWatcher(SlurmInfoWatcher):
    """Asks squeue. Submitit's sacct fails without accounting, and a killed job then never ends."""

    def _make_command(self) -> list[str]:
        return ["squeue", "--all", "--array", "--noheader", "--format=%i", f"--user={os.getuid()}"]

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        queued = set(os.fsdecode(string).split())
        return {job: {"State": "RUNNING" if job in queued else "ENDED"} for job in self._registered}

    def register_job(self, job_id: str) -> None:
        if not self._registered:
            print(f"Waiting for Slurm job {job_id.partition('_')[0]}.", file=sys.stderr)
        super().register_job(job_id)

    def unfinished(self) -> list[str]:
        return [job for job in self._registered if not self.is_done(job)]


@contextmanager
def following_slurm() -> Iterator[None]:
    """A job that dies stops no other, and Ctrl-C cancels them all."""
    SlurmJob.watcher = watcher = QueueWatcher(delay_s=10)
    try:
        try:
            yield
        except (FailedJobError, UncompletedJobError) as error:
            while watcher.unfinished():  # Hydra stops waiting at the first such job
                time.sleep(1)
            raise ForewarnError(_explain(error)) from error
    except KeyboardInterrupt:
        if jobs := watcher.unfinished():
            subprocess.run(["scancel", *jobs], check=False)
        raise


def _explain(error: Exception) -> str:
    if "sbatch: error" in str(error):
        return f"Slurm refused the jobs; set hydra.launcher.* to suit it.\n{str(error).strip()}"
    return (
        "A Slurm job was cancelled, or ran out of time or memory: see its log under "
        ".forewarn/hydra/*/.submitit/. Run the same command to go on from here."
    )
