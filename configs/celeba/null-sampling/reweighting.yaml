data:
  class_path: fairbench.data.CelebA
  init_args:
    eta: 0
    batch_size: 64
model:
  class_path: fairbench.methods.Reweighting
  init_args:
    backbone: conv
    latents: 64
trainer:
  max_epochs: -1
  max_steps: 1600
