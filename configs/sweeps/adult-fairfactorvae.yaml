name: adult-fairfactorvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fairfactorvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [0, 10, 100, 1000, 10000]}
  model.tc_weight: {values: [1, 10]}
  seed_everything: {values: [0, 1, 2]}
