kind: auroc
warning_time: ???  # such as 20ms
