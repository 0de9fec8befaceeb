data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FairDisCo
  init_args:
    dependence_weight: 1
    lr: 0.003
