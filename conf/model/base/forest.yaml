defaults:
  - model
  - _self_

class_time: ${dataset.horizon}
trees: 100
leaf_size: 5
split_features: 0.08  # the share of features that a split tries
criterion: entropy
most_leaves: 256
slices_per_tree: 8000

search:
  class_time: {low: tick, high: "${dataset.longest_horizon}", log: true}
  trees: {low: 25, high: 100, log: true}
  leaf_size: {low: 2, high: 100, log: true}
  split_features: {low: 0.03, high: 0.15, log: true}
  criterion: {choices: [gini, entropy]}
