name: celeba-paper-odvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/paper/odvae.yaml, --score_test=false, "${args}"]
parameters:
  model.entropy_weight: {values: [0, 0.1, 1, 10]}
  model.prior_weight: {values: [0.01, 0.063]}
  seed_everything: {values: [0]}
