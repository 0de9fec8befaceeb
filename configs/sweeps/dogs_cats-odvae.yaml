name: dogs_cats-odvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/dogs_cats/odvae.yaml, --score_test=false, "${args}"]
parameters:
  model.entropy_weight: {values: [0.1, 1, 10]}
  seed_everything: {values: [0]}
