# @package hydra.launcher
# Laid over the plugin's own settings. A job that runs out of time resumes when run again.
name: forewarn
timeout_min: 240
cpus_per_task: 4
mem_gb: 16
array_parallelism: 32  # jobs at once, all writing to one tracking server
stderr_to_stdout: true
setup:
  - export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
  - export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK  # some releases' srun does not inherit it
additional_parameters:
  # Before the time limit. Submitit's own signal raises an error that would pass for a failed fit.
  signal: TERM@60
