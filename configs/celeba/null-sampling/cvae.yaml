data:
  class_path: fairbench.data.CelebA
  init_args:
    eta: 0
    batch_size: 64
model:
  class_path: fairbench.methods.CVAE
  init_args:
    backbone: conv
    latents: 64
    adversary_lr: 0.01
    kl_weight: 1
    confusion_weight: 1000
trainer:
  max_epochs: -1
  max_steps: 1600
