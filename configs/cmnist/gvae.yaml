data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    batch_size: 128
model:
  class_path: fairbench.methods.GVAE
  init_args:
    latents: 8
    lr: 0.006
    weight_decay: 0.05
    beta2: 0.99
    squared_share: 0.25
    label_weight: 600
    inhibition_weight: 30
trainer:
  max_epochs: 20
