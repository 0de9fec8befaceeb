data:
  class_path: fairbench.data.CelebA
  init_args:
    eta: 0
model:
  class_path: fairbench.methods.FairLearn
