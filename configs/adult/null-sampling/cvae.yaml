data:
  class_path: fairbench.data.Adult
  init_args:
    eta: 0
    batch_size: 512
model:
  class_path: fairbench.methods.CVAE
  init_args:
    hidden:
    - 256
    adversary_lr: 0.01
    head_hidden: 64
    confusion_weight: 10
    release: mean
trainer:
  max_epochs: -1
  max_steps: 2000
