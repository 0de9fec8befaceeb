name: adult-fairdisco
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fairdisco.yaml, --score_test=false, "${args}"]
parameters:
  model.dependence_weight: {values: [0, 1, 10, 300, 30000]}
  model.lr: {values: [0.003, 0.01]}
  seed_everything: {values: [0, 1, 2]}
