# Shots of one group stay together. By default a group is a run day.
method: grouped
column: null  # the column that names each shot's group
seed: 0
shares: [0.6, 0.2, 0.2]  # of training, validation and test
