kind: auroc
warning_time: 10min
