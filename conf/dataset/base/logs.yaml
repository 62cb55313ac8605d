# @package _global_
defaults:
  - files@dataset
  - override /metric: auroc_10min
  - _self_

dataset:
  kind: logs
  runs: null  # a table of run, start, end, fault_time, and optionally magnet and onset
  half_sectors: false  # sum the magnets' currents by half-sector
  fault_margin: 60  # s left out before each fault
  longest_fill: 10  # s for which a reading stands in for missing ones; longer in a slow channel
  warning_times: [1min, 10min, 30min]
  horizon: 1800
  longest_horizon: 3600
  longest_fit_window: 300
  rmst_limit: 3600
  rmst_window: 5400

alarm:
  required_warning: 10min
