data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FFVAE
  init_args:
    adversary_lr: 0.01
    tc_weight: 1
    sensitive_weight: 10
