data:
  class_path: fairbench.data.DogsCats
  init_args:
    batch_size: 64
    shift: 0.0625
model:
  class_path: fairbench.methods.INN
  init_args:
    backbone: pooled
    latents: 128
    lr: 0.003
    kernel_lr: 0.02
    weight_decay: 0.1
    beta2: 0.99
    adversary_lr: 0.006
    autoencoder_share: 0.6
    sensitive_size: 2
    depth: 1
    reversal_weight: 2
    flow_noise: 0.6
trainer:
  max_epochs: -1
  max_steps: 2400
