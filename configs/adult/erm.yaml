data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.ERM
  init_args:
    lr: 0.0003
