kind: auroc
warning_time: 50ms
