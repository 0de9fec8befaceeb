name: dogs_cats-paper-fairfactorvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/dogs_cats/paper/fairfactorvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [0, 100, 1000, 10000]}
  model.tc_weight: {values: [10, 40]}
  seed_everything: {values: [0]}
