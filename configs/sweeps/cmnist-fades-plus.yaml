name: cmnist-fades-plus
method: grid
metric: {name: val/recovery, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/fades-plus.yaml, --score_test=false, "${args}"]
parameters:
  model.kernel_weight: {values: [100, 1000]}
  model.weight_decay: {values: [0.05, 0.3]}
  seed_everything: {values: [0]}
