name: celeba-fairdisco
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/fairdisco.yaml, --score_test=false, "${args}"]
parameters:
  model.dependence_weight: {values: [3, 32, 320]}
  seed_everything: {values: [0]}
