lr: 0.1
seed: 1
width: 8
