name: adult-fades
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fades.yaml, --score_test=false, "${args}"]
parameters:
  model.cmi_weight: {values: [0, 100, 300, 3000]}
  model.weight_decay: {values: [0, 1]}
  seed_everything: {values: [0, 1, 2]}
