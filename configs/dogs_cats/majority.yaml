data:
  class_path: fairbench.data.DogsCats
  init_args:
    batch_size: 64
    shift: 0.0625
model:
  class_path: fairbench.methods.Majority
