name: adult-null-cvae
method: grid
metric: {name: val/acc, goal: maximize}
command: [fairbench, fit, --config=configs/adult/null-sampling/cvae.yaml, --score_test=false, "${args}"]
parameters:
  model.confusion_weight: {values: [10, 100]}
  model.release: {values: [mean, preimage]}
  seed_everything: {values: [0, 1, 2]}
