name: adult-fades
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, --config=configs/adult/fades.yaml, --score_test=false, "${args}"]
parameters:
  model.cmi_weight: {values: [0, 30, 100, 300, 3000]}
  model.beta: {values: [0.1, 0.5]}
  seed_everything: {values: [0, 1, 2]}
