name: all
diagnostics: []  # none named: every signal
