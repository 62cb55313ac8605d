kind: auroc
warning_time: 1min
