data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.ODVAE
  init_args:
    bins: 32
    entropy_weight: 30
    prior_weight: 0.01
    weight_decay: 1
