lr: 0.03
seed: 2
width: 8
