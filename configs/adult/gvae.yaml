data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.GVAE
  init_args:
    adversary_lr: 0.01
    inhibition_weight: 10
    label_weight: 50
