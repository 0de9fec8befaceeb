data:
  class_path: fairbench.data.CelebA
  init_args:
    eta: 0
    batch_size: 64
model:
  class_path: fairbench.methods.INN
  init_args:
    backbone: conv
    latents: 64
    adversary_lr: 0.01
    autoencoder_share: 0.5
    sensitive_size: 2
    depth: 2
    reversal_weight: 0.5
trainer:
  max_epochs: -1
  max_steps: 3200
