# The FADES paper's Figure 5: accuracy and EOD against the bottleneck's weight, at FADES's usual settings.
name: utkface-fades-beta
method: grid
metric: {name: val/score, goal: maximize}
command: [fairbench, fit, '--config={"dataset": "utkface", "method": "fades", "cell": false}', --score_test=false, "${args}"]
parameters:
  model.beta: {values: [0, 0.25, 0.5, 0.75, 1]}
  seed_everything: {values: [0, 1, 2]}
