data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.LEACE
  init_args:
    lr: 0.0003
