data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.FADESPlus
  init_args:
    bins: 32
    weight_decay: 0
    strength: 7
