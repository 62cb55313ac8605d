# Conditional Kaplan–Meier: the forest, extrapolated along its recent slope
defaults:
  - base/forest@_here_
  - _self_

name: km
fit_window: ${dataset.horizon}
horizon: ${dataset.horizon}

search:
  fit_window: {low: tick, high: "${dataset.longest_fit_window}", grid: 4}
  horizon: {low: tick, high: "${dataset.longest_horizon}", grid: 4}
