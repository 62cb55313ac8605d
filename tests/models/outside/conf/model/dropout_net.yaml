defaults:
  - base/classifier@_here_
  - _self_

name: dropout_net
_target_: labmodels.DropoutNet
widths: [16]
dropout: 0.0
activation: ReLU
epochs: 3

search:
  widths: {choices: [[16], [8, 8]]}
  dropout: {low: 0, high: 0.5}
  activation: {choices: [ReLU, Tanh]}
