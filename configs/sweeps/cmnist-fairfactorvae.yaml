name: cmnist-fairfactorvae
method: grid
metric: {name: val/recovery, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/fairfactorvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [3, 30]}
  model.weight_decay: {values: [0.05, 0.3]}
  seed_everything: {values: [0]}
