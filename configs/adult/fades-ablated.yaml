name: fades-ablated
data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.FADES
  init_args:
    bins: 32
    cmi_weight: 0
    beta: 0.5
    weight_decay: 1
    tc_weight: 0
