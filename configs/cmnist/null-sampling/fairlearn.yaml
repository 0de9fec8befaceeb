data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    sigma: 0
model:
  class_path: fairbench.methods.FairLearn
