name: celeba-paper-fades
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/celeba/paper/fades.yaml, --score_test=false, "${args}"]
parameters:
  model.cmi_weight: {values: [0, 100, 1000, 10000]}
  model.label_weight: {values: [1000, 4000]}
  seed_everything: {values: [0]}
