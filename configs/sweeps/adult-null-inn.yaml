name: adult-null-inn
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/adult/null-sampling/inn.yaml, --score_test=false, "${args}"]
parameters:
  model.reversal_weight: {values: [0.25, 0.5]}
  model.flow_noise: {values: [0.4, 0.7]}
  seed_everything: {values: [0, 1, 2]}
