data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    batch_size: 128
model:
  class_path: fairbench.methods.FADESPlus
  init_args:
    latents: 8
    lr: 0.006
    weight_decay: 0.05
    beta2: 0.99
    squared_share: 0.25
    label_weight: 2000
    adversary_lr: 0.001
    code_size: 5
    kernel_weight: 1000
    kl_weight: 0.5
    smoothing: 0.1
    biased: true
    strength: 1
trainer:
  max_epochs: 20
