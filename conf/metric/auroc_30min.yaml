kind: auroc
warning_time: 30min
