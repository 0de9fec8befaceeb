name: adult-fairdisco
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fairdisco.yaml, --score_test=false, "${args}"]
parameters:
  model.dependence_weight: {values: [0, 1, 10, 1000]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
