defaults:
  - base/model@_here_
  - _self_

name: contrast
_target_: labmodels.Contrast
horizon: ${dataset.horizon}
average: mean

search:
  average: {choices: [mean, median]}
  offset: {low: -0.1, high: 0.1}
