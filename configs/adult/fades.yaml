data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.FADES
  init_args:
    bins: 32
    cmi_weight: 3000
    beta: 0.5
    weight_decay: 1
