data:
  class_path: fairbench.data.DogsCats
  init_args:
    batch_size: 128
    shift: 0.0625
    image_size: 128
model:
  class_path: fairbench.methods.Majority
