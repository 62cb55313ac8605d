name: efit_intf
diagnostics: [magnetics, equilibrium, interferometer]
