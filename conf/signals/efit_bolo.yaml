name: efit_bolo
diagnostics: [magnetics, equilibrium, bolometer]
