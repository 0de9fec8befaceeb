data:
  class_path: fairbench.data.Adult
  init_args:
    batch_size: 512
model:
  class_path: fairbench.methods.GVAE
  init_args:
    bins: 32
    adversary_lr: 0.01
    inhibition_weight: 100
    label_weight: 50
    weight_decay: 1
