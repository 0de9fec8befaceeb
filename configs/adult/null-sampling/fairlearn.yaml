data:
  class_path: fairbench.data.Adult
  init_args:
    eta: 0
model:
  class_path: fairbench.methods.FairLearn
