name: adult-null-vfae
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/adult/null-sampling/vfae.yaml, --score_test=false, "${args}"]
parameters:
  model.discrepancy_weight: {values: [10, 100]}
  model.label_weight: {values: [1, 10]}
  seed_everything: {values: [0, 1, 2]}
