data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    batch_size: 128
model:
  class_path: fairbench.methods.INN
  init_args:
    latents: 8
    lr: 0.006
    weight_decay: 0.05
    beta2: 0.99
    squared_share: 0.25
    adversary_lr: 0.01
    autoencoder_share: 0.7
    sensitive_size: 3
    reversal_weight: 0.2
trainer:
  max_epochs: 20
