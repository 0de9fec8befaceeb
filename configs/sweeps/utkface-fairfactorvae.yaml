name: utkface-fairfactorvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/utkface/fairfactorvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [100, 1000, 10000]}
  seed_everything: {values: [0]}
