data:
  class_path: fairbench.data.CelebA
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.ODVAE
  init_args:
    backbone: conv
    latents: 128
    lr: 0.002
    code_size: 16
    label_weight: 1000
    entropy_weight: 1
    prior_weight: 0.01
trainer:
  max_epochs: -1
  max_steps: 2400
