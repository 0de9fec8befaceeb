name: adult-gvae
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/gvae.yaml, --score_test=false, "${args}"]
parameters:
  model.inhibition_weight: {values: [0, 10, 100, 1000, 10000]}
  model.label_weight: {values: [10, 50]}
  seed_everything: {values: [0, 1, 2]}
