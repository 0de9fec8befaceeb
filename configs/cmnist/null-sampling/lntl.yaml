data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    sigma: 0
    batch_size: 128
model:
  class_path: fairbench.methods.LNTL
  init_args:
    backbone: conv
    hidden:
    - 16
    - 32
    - 64
    latents: 24
    adversary_lr: 0.01
    reversal_weight: 1
trainer:
  max_epochs: -1
  max_steps: 2500
