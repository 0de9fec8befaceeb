data:
  class_path: fairbench.data.CelebA
  init_args:
    eta: 0
    batch_size: 64
model:
  class_path: fairbench.methods.VFAE
  init_args:
    backbone: conv
    latents: 64
    label_weight: 100
    discrepancy_weight: 1000
trainer:
  max_epochs: -1
  max_steps: 1600
