# @package _global_
# Simulated. Scores on it say nothing about the Advanced Photon Source.
defaults:
  - aps
  - _self_

dataset:
  name: aps_sim
  simulator: aps
  path: null  # made under data/ on first use
  runs: null
  sectors: null  # 40 by default
  minutes: null  # of a reference run, 30 by default; it scales every duration
  seed: 0
