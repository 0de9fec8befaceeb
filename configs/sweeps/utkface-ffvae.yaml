name: utkface-ffvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/utkface/ffvae.yaml, --score_test=false, "${args}"]
parameters:
  model.tc_weight: {values: [10, 100, 1000]}
  seed_everything: {values: [0]}
