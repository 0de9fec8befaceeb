data:
  class_path: fairbench.data.CelebA
  init_args:
    batch_size: 64
    shift: 0.03
    transfer:
    - Black_Hair
    - Mouth_Slightly_Open
    - Young
model:
  class_path: fairbench.methods.Majority
