# Random forest
defaults:
  - base/forest@_here_
  - _self_

name: rf
