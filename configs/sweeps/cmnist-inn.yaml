name: cmnist-inn
method: grid
metric: {name: val/recovery, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/inn.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0.2, 1]}
  model.weight_decay: {values: [0.05, 0.3]}
  seed_everything: {values: [0]}
