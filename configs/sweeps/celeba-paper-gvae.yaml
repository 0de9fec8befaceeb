name: celeba-paper-gvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/paper/gvae.yaml, --score_test=false, "${args}"]
parameters:
  model.inhibition_weight: {values: [0, 200, 1000, 10000]}
  model.label_weight: {values: [1000, 4000]}
  seed_everything: {values: [0]}
