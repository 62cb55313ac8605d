# @package hydra.launcher
# Laid over the plugin's own settings. Joblib gives each job cores / n_jobs threads.
n_jobs: 2  # each holds its own data in memory, and the plugin would start one on every core
batch_size: "1"  # or a few skipped jobs make it hand out the slow ones in batches
