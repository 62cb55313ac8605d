kind: rmst
