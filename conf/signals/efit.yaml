name: efit
diagnostics: [magnetics, equilibrium]
