data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.FairFactorVAE
  init_args:
    backbone: conv
    latents: 128
    lr: 0.002
    adversary_lr: 0.005
    head_hidden: 256
    tc_weight: 10
    confusion_weight: 1000
trainer:
  max_epochs: -1
  max_steps: 2400
