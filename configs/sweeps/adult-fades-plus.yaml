name: adult-fades-plus
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fades-plus.yaml, --score_test=false, "${args}"]
parameters:
  model.strength: {values: [0, 7, 10, 100]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
