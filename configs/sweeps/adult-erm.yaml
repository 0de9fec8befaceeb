# The winner also serves reweighting and leace.
name: adult-erm
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/adult/erm.yaml, --score_test=false, "${args}"]
parameters:
  model.lr: {values: [0.0003, 0.003]}
  model.weight_decay: {values: [1, 3]}
  seed_everything: {values: [0, 1, 2]}
