name: celeba-inn
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/inn.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0.1, 0.5, 2]}
  seed_everything: {values: [0]}
