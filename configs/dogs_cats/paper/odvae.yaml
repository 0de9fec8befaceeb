# Never tuned, and never trained to the end. Loss weights are the quick profile's.
data:
  class_path: fairbench.data.DogsCats
  init_args:
    batch_size: 128
    shift: 0.0625
    image_size: 128
model:
  class_path: fairbench.methods.ODVAE
  init_args:
    backbone: resnet18
    latents: 512
    lr: 0.0003
    weight_decay: 0.01
    code_size: 32
    label_weight: 10000
    entropy_weight: 0.1
    prior_weight: 0.001
    head_hidden: 256
trainer:
  max_epochs: -1
  max_steps: 20000
