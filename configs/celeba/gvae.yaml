data:
  class_path: fairbench.data.CelebA
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.GVAE
  init_args:
    backbone: conv
    latents: 128
    lr: 0.002
    adversary_lr: 0.005
    code_size: 16
    head_hidden: 64
    label_weight: 1000
    inhibition_weight: 1000
trainer:
  max_epochs: -1
  max_steps: 2400
