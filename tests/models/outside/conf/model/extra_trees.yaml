defaults:
  - base/classifier@_here_
  - _self_

name: extra_trees
_target_: sklearn.ensemble.ExtraTreesClassifier
n_estimators: 10
max_depth: 6
max_features: sqrt
class_weight: null

search:
  max_depth: {low: 3, high: 8}
  max_features: {choices: [sqrt, log2]}
