data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.Reweighting
  init_args:
    lr: 0.0003
