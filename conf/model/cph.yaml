# Cox proportional hazards. It ranks slices alike at every horizon, so that is not searched.
defaults:
  - base/model@_here_
  - _self_

name: cph
penalty: 1.0e-3
horizon: ${dataset.horizon}

search:
  penalty: {low: 1.0e-6, high: 1.0, log: true}
