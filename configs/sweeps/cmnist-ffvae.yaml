name: cmnist-ffvae
method: grid
metric: {name: val/recovery, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/ffvae.yaml, --score_test=false, "${args}"]
parameters:
  model.sensitive_weight: {values: [100, 600]}
  model.weight_decay: {values: [0.05, 0.3]}
  seed_everything: {values: [0]}
