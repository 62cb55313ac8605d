kind: auwtc
