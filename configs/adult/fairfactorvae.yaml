data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FairFactorVAE
  init_args:
    adversary_lr: 0.01
    confusion_weight: 100
    tc_weight: 10
