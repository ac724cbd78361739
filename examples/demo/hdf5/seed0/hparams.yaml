lr: 0.1
seed: 0
width: 8
