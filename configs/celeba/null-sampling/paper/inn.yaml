# The authors' published sizes. Never tuned, and never trained to the end.
data:
  class_path: fairbench.data.CelebA
  init_args:
    eta: 0
    batch_size: 32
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
    depth: 32
    sensitive_size: 12
    adversaries: 10
trainer:
  max_epochs: -1
  max_steps: 76000
