# Never tuned, and never trained to the end. Loss weights are the quick profile's.
data:
  class_path: fairbench.data.CelebA
  init_args:
    batch_size: 128
    image_size: 128
model:
  class_path: fairbench.methods.INN
  init_args:
    backbone: resnet18
    latents: 512
    lr: 0.0003
    weight_decay: 0.01
    adversary_lr: 0.001
    autoencoder_share: 0.6
    sensitive_size: 2
    depth: 1
    reversal_weight: 0.1
    flow_noise: 0.6
trainer:
  max_epochs: -1
  max_steps: 20000
