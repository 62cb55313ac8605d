name: magnetics
diagnostics: [magnetics]
