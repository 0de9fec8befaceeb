data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.INN
  init_args:
    bins: 32
    lr: 0.006
    reversal_weight: 0.1
    depth: 2
    head_hidden:
    - 64
    - 64
    flow_noise: 0.7
    weight_decay: 0
