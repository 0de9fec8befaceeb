name: adult-fairfactorvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fairfactorvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [0, 10, 100, 10000]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
