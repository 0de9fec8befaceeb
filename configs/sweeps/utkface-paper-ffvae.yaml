name: utkface-paper-ffvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/utkface/paper/ffvae.yaml, --score_test=false, "${args}"]
parameters:
  model.tc_weight: {values: [0, 30, 256, 3000]}
  model.sensitive_weight: {values: [1000, 4000]}
  seed_everything: {values: [0]}
