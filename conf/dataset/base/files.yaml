name: ???  # of the MLflow experiment and the registered model
path: null

columns: {}  # ours: theirs, e.g. +dataset.columns.shot=pulse
time_unit: s  # or ms, us
decimal: auto  # or point, comma
encoding: utf-8
date_format: ""
slow_times: refuse
missing_values: []  # numbers that stand for no value, e.g. [-9999]
group: ""  # the column with each shot's or run's group; by default its machine
disruptions: ""  # a table of shot and t_disrupt, if the shots have no labels of their own

signals: []  # use exactly these columns
ignore: []  # never use these; * matches anything
exclude: []  # shots or runs to leave out, such as hardware failures
tick: null  # s; by default the protocol and the data's cadence decide
