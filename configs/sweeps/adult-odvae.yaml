name: adult-odvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/odvae.yaml, --score_test=false, "${args}"]
parameters:
  model.entropy_weight: {values: [0, 3, 30, 1000]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
