# A detector for any logs: each channel against its own run's baseline, and against the others
defaults:
  - base/model@_here_
  - _self_

name: departure
features: channels
scaling: robust
learns_from: normal
slowdown: 1  # 5 reads the mean of five ticks of a 1 Hz log, in a fifth of the time and memory
slices: 20000
margin: 2.0  # of the threshold over the reference runs' largest score, which longer runs exceed

partners: 4  # the most channels that predict one other; 0 for none
model_error: 0.1  # the share of a predicted change that may be wrong
