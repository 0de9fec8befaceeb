data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
    shift: 0.03
    transfer:
    - race
model:
  class_path: fairbench.methods.Majority
