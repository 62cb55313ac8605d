kind: auroc
warning_time: 10ms
