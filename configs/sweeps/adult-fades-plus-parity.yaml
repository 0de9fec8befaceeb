name: adult-fades-plus-parity
method: grid
metric: {name: val/leakage_combined, goal: minimize}
command: [fairbench, fit, --config=configs/adult/fades-plus-parity.yaml, --score_test=false, "${args}"]
parameters:
  model.strength: {values: [0, 20, 50, 100]}
  seed_everything: {values: [0, 1, 2]}
