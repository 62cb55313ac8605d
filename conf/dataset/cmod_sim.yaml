# Simulated. Scores on it say nothing about Alcator C-Mod.
defaults:
  - cmod
  - _self_

name: cmod_sim
simulator: cmod
path: null  # made under data/ on first use
shots: null  # 5,682 by default
seed: 0
