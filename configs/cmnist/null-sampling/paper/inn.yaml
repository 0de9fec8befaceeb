# The authors' published sizes. Never tuned, and never trained to the end.
data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    sigma: 0
model:
  class_path: fairbench.methods.INN
  init_args:
    flow_on: pixels
    release: preimage
    lr: 0.0003
    flow_hidden: 512
    head_hidden:
    - 512
    - 512
    reversal_weight: 0.01
    depth: 24
    sensitive_size: 6
    adversaries: 3
trainer:
  max_epochs: -1
  max_steps: 26000
