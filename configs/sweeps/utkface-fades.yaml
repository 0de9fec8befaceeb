name: utkface-fades
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/utkface/fades.yaml, --score_test=false, "${args}"]
parameters:
  model.cmi_weight: {values: [1000, 10000, 100000]}
  seed_everything: {values: [0]}
