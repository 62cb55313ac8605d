# Your own lists, or text files with one name on each line. A name is a shot's id or a group.
method: listed
train: []  # by default, every shot that no other list names
val: []  # by default, a share of the training shots
test: ???
column: null  # the column that names each shot's group; by default `machine`
seed: 0
shares: [0.6, 0.2, 0.2]  # of training, validation and test
