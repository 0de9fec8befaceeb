name: celeba-gvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/gvae.yaml, --score_test=false, "${args}"]
parameters:
  model.inhibition_weight: {values: [300, 3000, 30000]}
  seed_everything: {values: [0]}
