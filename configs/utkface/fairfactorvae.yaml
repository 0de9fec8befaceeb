data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
    shift: 0.03
    transfer:
    - race
model:
  class_path: fairbench.methods.FairFactorVAE
  init_args:
    backbone: pooled
    latents: 128
    lr: 0.003
    kernel_lr: 0.02
    weight_decay: 0.1
    beta2: 0.99
    adversary_lr: 0.005
    head_hidden: 256
    tc_weight: 10
    confusion_weight: 100
trainer:
  max_epochs: -1
  max_steps: 2400
