defaults:
  - files
  - _self_

kind: shots
flattop_current: 100.0e+3  # A: where ip_prog tells flattop, its least size
flattop_slope: 60.0e+3  # A/s: its steepest slope, and the largest dipprog_dt
shortest: null  # s of flattop that a shot needs; by default 0.15, or less where shots are that short
polarity: [ip, ip_error, v_loop]  # these change sign where the first is negative

warning_times: [10ms, 50ms, 100ms]
horizon: 0.1  # s: the models' untuned horizon and class time
longest_horizon: 0.4  # s: how far those are searched
longest_fit_window: 0.3
rmst_limit: 1.0
rmst_window: 1.5
