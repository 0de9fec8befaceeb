data:
  class_path: fairbench.data.CelebA
  init_args:
    batch_size: 128
    image_size: 128
model:
  class_path: fairbench.methods.Majority
