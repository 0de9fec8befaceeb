data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FADES
  init_args:
    cmi_weight: 300
    beta: 0.5
