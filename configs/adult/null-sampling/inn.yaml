data:
  class_path: fairbench.data.Adult
  init_args:
    eta: 0
    batch_size: 512
model:
  class_path: fairbench.methods.INN
  init_args:
    hidden:
    - 256
    lr: 0.003
    adversary_lr: 0.003
    depth: 1
    flow_hidden: 20
    flow_noise: 0.7
    head_hidden: []
    reversal_weight: 0.25
    reset_chance: 0
    autoencoder_share: 0.25
trainer:
  max_epochs: -1
  max_steps: 2000
