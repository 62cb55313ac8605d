# Each magnet supply's temperature and voltage, predicted from its own current's history
defaults:
  - base/model@_here_
  - _self_

name: supply
features: heating
scaling: none
learns_from: normal
slowdown: 5  # it reads every fifth tick of the dataset's clock: heat moves in minutes
slices: 20000
margin: 1.5  # of the threshold over the reference runs' largest score, which longer runs exceed

patterns: 0.045  # shared movements to remove, as a share of the readings
model_error: 0.05  # the share of a predicted change that may be wrong
pattern_error: 0.1  # the same, of a change that the patterns explain
quick: 20.0  # s: the averaging times
slow: 120.0

search:
  patterns: {low: 0.03, high: 0.06, log: true}
  model_error: {low: 0.02, high: 0.1, log: true}
  pattern_error: {low: 0.05, high: 0.2, log: true}
  slow: {low: 60.0, high: 240.0, log: true}
