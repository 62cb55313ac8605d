# For a scikit-learn classifier or a torch module of your own. Set `name` and `_target_`.
defaults:
  - /model/base/model@_here_
  - _self_

class_time: ${dataset.horizon}  # it learns whether a disruption comes within this time

search:
  class_time: {low: tick, high: "${dataset.longest_horizon}", log: true}
