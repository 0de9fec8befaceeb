# Never tuned, and never trained to the end. Loss weights are the quick profile's.
data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 128
    image_size: 128
model:
  class_path: fairbench.methods.FairDisCo
  init_args:
    backbone: resnet18
    latents: 10
    lr: 0.0003
    weight_decay: 0.01
    dependence_weight: 320
trainer:
  max_epochs: -1
  max_steps: 20000
