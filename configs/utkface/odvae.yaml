data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
    shift: 0.03
    transfer:
    - race
model:
  class_path: fairbench.methods.ODVAE
  init_args:
    backbone: pooled
    latents: 128
    lr: 0.003
    kernel_lr: 0.02
    weight_decay: 0.1
    beta2: 0.99
    code_size: 16
    label_weight: 10000
    entropy_weight: 0.1
    prior_weight: 0.001
trainer:
  max_epochs: -1
  max_steps: 2400
