name: celeba-paper-fairdisco
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/paper/fairdisco.yaml, --score_test=false, "${args}"]
parameters:
  model.dependence_weight: {values: [0, 1, 32, 10000]}
  model.lr: {values: [0.0003, 0.001]}
  seed_everything: {values: [0]}
