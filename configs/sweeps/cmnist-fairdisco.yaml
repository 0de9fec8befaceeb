name: cmnist-fairdisco
method: grid
metric: {name: val/recovery, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/fairdisco.yaml, --score_test=false, "${args}"]
parameters:
  model.dependence_weight: {values: [0.1, 10]}
  model.weight_decay: {values: [0.05, 0.3]}
  seed_everything: {values: [0]}
