name: cmnist-null-cvae
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/cmnist/null-sampling/cvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [30, 300]}
  seed_everything: {values: [0]}
