# Simulated. Scores on it say nothing about DIII-D.
defaults:
  - d3d
  - _self_

name: d3d_sim
reads_ahead: []
simulator: d3d
path: null  # made under data/ on first use
shots: null  # 7,417 by default
seed: 0
