data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FFVAE
  init_args:
    adversary_lr: 0.01
