lr: 0.5
opt: adam
seed: 2
