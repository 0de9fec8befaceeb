data:
  class_path: fairbench.data.Adult
  init_args:
    eta: 0
    batch_size: 512
model:
  class_path: fairbench.methods.Reweighting
  init_args:
    hidden:
    - 256
    lr: 0.0003
trainer:
  max_epochs: -1
  max_steps: 2000
