# Deep Cox proportional hazards. It ranks slices alike at every horizon, so that is not searched.
defaults:
  - base/network@_here_
  - _self_

name: dcph
