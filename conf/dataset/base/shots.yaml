defaults:
  - files
  - _self_

kind: shots
warning_times: [10ms, 50ms, 100ms]
horizon: 0.1  # s: the models' untuned horizon and class time
longest_horizon: 0.4  # s: how far those are searched
longest_fit_window: 0.3
rmst_limit: 1.0
rmst_window: 1.5
