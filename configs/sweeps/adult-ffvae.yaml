name: adult-ffvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/ffvae.yaml, --score_test=false, "${args}"]
parameters:
  model.tc_weight: {values: [0, 1, 10, 1000]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
