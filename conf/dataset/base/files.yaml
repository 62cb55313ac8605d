name: ???  # of the MLflow experiment and the registered model
path: null

columns: {}  # ours: theirs, e.g. +dataset.columns.shot=pulse
time_unit: s  # or ms, us
decimal: auto  # or point, comma
encoding: utf-8
date_format: ""
slow_times: refuse

signals: []  # use exactly these columns
ignore: []  # never use these; * matches anything
exclude: []  # shots or runs to leave out, such as hardware failures
tick: null  # s; by default the protocol and the data's cadence decide
