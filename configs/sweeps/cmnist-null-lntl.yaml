name: cmnist-null-lntl
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/null-sampling/lntl.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0.1, 1]}
  seed_everything: {values: [0]}
