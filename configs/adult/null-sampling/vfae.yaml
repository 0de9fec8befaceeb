data:
  class_path: fairbench.data.Adult
  init_args:
    eta: 0
    batch_size: 512
model:
  class_path: fairbench.methods.VFAE
  init_args:
    hidden:
    - 256
    discrepancy_weight: 10
    label_weight: 1
trainer:
  max_epochs: -1
  max_steps: 2000
