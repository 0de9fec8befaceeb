name: cmnist-null-inn
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/null-sampling/inn.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0.5, 1]}
  seed_everything: {values: [0]}
