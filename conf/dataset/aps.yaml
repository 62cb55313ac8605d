# @package _global_
# The storage ring of the Advanced Photon Source
defaults:
  - base/logs
  - _self_

dataset:
  name: aps
  path: data/aps/logs
  runs: data/aps/runs.csv
  half_sectors: true
  tick: 1.0
