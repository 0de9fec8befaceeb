data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.FairFactorVAE
  init_args:
    bins: 32
    adversary_lr: 0.01
    confusion_weight: 100
    tc_weight: 10
    weight_decay: 1
