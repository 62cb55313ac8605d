# A threshold on one signal. Training shots choose the signal, its sign and its smoothing.
defaults:
  - base/model@_here_
  - _self_

name: threshold
features: multiscale
slices: 100  # it reads whole shots, not a sample
