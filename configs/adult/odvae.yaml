data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.ODVAE
  init_args:
    entropy_weight: 3
    prior_weight: 0.01
