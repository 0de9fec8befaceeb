name: fades-ablated
data:
  class_path: fairbench.data.ColoredMNIST
  init_args:
    batch_size: 128
model:
  class_path: fairbench.methods.FADES
  init_args:
    latents: 8
    lr: 0.006
    weight_decay: 0.05
    beta2: 0.99
    squared_share: 0.25
    head_hidden: 16
    label_weight: 600
    sensitive_share: 1
    cmi_weight: 0
    tc_weight: 0
    beta: 0.5
trainer:
  max_epochs: 20
