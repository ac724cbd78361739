lr: 0.03
seed: 0
width: 8
