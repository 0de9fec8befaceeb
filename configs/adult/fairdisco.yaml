data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.FairDisCo
  init_args:
    bins: 32
    dependence_weight: 1
    lr: 0.003
    weight_decay: 0
