name: utkface-paper-fades-plus
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/utkface/paper/fades-plus.yaml, --score_test=false, "${args}"]
parameters:
  model.strength: {values: [0, 3, 10, 100]}
  model.label_weight: {values: [30000, 120000]}
  seed_everything: {values: [0]}
