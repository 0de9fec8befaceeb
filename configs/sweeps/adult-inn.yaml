name: adult-inn
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/inn.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0, 0.1, 0.5, 10]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
