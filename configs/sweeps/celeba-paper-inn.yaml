name: celeba-paper-inn
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/paper/inn.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0, 0.1, 0.5, 2]}
  model.flow_noise: {values: [0.2, 0.7]}
  seed_everything: {values: [0]}
