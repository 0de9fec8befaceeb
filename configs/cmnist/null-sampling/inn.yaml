data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    sigma: 0
    batch_size: 128
model:
  class_path: fairbench.methods.INN
  init_args:
    backbone: conv
    hidden:
    - 16
    - 32
    - 64
    latents: 24
    release: preimage
    squared_share: 1
    adversary_lr: 0.01
    autoencoder_share: 0.5
    sensitive_size: 3
    flow_hidden: 128
    reversal_weight: 0.5
trainer:
  max_epochs: -1
  max_steps: 5000
