name: fades-ablated
data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FADES
  init_args:
    cmi_weight: 0
    beta: 0.5
    tc_weight: 0
