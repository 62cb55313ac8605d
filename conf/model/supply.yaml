# Each magnet supply's temperature and voltage, predicted from its own current's history
defaults:
  - base/model@_here_
  - _self_

name: supply
features: heating
scaling: none
learns_from: normal
slowdown: 5  # it reads the mean of five ticks, but at least every 5 s: heat moves in minutes
slices: 20000
margin: 1.75  # of the threshold over the reference runs' largest score, which longer runs exceed

model_error: 0.03  # the share of a predicted change that may be wrong
