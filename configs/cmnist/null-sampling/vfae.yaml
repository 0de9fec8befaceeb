data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    sigma: 0
    batch_size: 128
model:
  class_path: fairbench.methods.VFAE
  init_args:
    backbone: conv
    hidden:
    - 16
    - 32
    - 64
    latents: 24
    squared_share: 1
    label_weight: 10
    discrepancy_weight: 1000
trainer:
  max_epochs: -1
  max_steps: 2500
