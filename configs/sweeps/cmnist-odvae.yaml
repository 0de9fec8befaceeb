name: cmnist-odvae
method: grid
metric: {name: val/recovery, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/odvae.yaml, --score_test=false, "${args}"]
parameters:
  model.label_weight: {values: [300, 600]}
  model.weight_decay: {values: [0.05, 0.3]}
  seed_everything: {values: [0]}
