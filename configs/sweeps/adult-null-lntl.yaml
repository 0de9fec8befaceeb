name: adult-null-lntl
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/adult/null-sampling/lntl.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0.1, 0.5]}
  model.entropy_weight: {values: [0.01, 1]}
  seed_everything: {values: [0, 1, 2]}
