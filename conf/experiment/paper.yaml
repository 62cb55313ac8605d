# @package _global_
# The disruption paper's comparison: 2 machines × 5 models × 5 objectives.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cmod_sim,d3d_sim
      model: rf,km,cph,dcph,dsm
      metric: auroc_10ms,auroc_50ms,auroc_100ms,auwtc,rmst
