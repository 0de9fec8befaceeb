name: cmnist-null-vfae
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/null-sampling/vfae.yaml, --score_test=false, "${args}"]
parameters:
  model.discrepancy_weight: {values: [100, 1000]}
  seed_everything: {values: [0]}
