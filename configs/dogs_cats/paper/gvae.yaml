# Never tuned, and never trained to the end. Loss weights are the quick profile's.
data:
  class_path: fairbench.data.DogsCats
  init_args:
    batch_size: 128
    shift: 0.0625
    image_size: 128
model:
  class_path: fairbench.methods.GVAE
  init_args:
    backbone: resnet18
    latents: 512
    lr: 0.0003
    weight_decay: 0.01
    adversary_lr: 0.001
    code_size: 32
    head_hidden: 256
    label_weight: 10000
    inhibition_weight: 3000
trainer:
  max_epochs: -1
  max_steps: 20000
