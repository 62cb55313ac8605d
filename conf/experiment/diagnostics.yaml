# @package _global_
# The disruption paper's ablation: DSM on five sets of diagnostics, at three warning times.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      signals: magnetics,efit,efit_bolo,efit_intf,all
      metric: auroc_10ms,auroc_50ms,auroc_100ms
