name: dogs_cats-fades-plus
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/dogs_cats/fades-plus.yaml, --score_test=false, "${args}"]
parameters:
  model.strength: {values: [3, 10, 30]}
  seed_everything: {values: [0]}
