data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.FairDisCo
  init_args:
    backbone: conv
    latents: 10
    lr: 0.002
    dependence_weight: 32
trainer:
  max_epochs: -1
  max_steps: 2400
