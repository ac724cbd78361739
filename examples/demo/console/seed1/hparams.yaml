lr: 0.03
seed: 1
width: 8
