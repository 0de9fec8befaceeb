name: fades-plus-parity
data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.FADESPlus
  init_args:
    bins: 32
    weight_decay: 1
    parity: true
    strength: 100
