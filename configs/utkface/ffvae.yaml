data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.FFVAE
  init_args:
    backbone: conv
    latents: 128
    lr: 0.002
    adversary_lr: 0.005
    head_hidden: 256
    sensitive_weight: 1000
    tc_weight: 100
trainer:
  max_epochs: -1
  max_steps: 2400
