data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.ERM
  init_args:
    backbone: conv
    latents: 128
    lr: 0.002
trainer:
  max_epochs: -1
  max_steps: 2400
