kind: auroc
warning_time: 100ms
