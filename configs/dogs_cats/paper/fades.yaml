# Never tuned, and never trained to the end. Loss weights are the quick profile's.
data:
  class_path: fairbench.data.DogsCats
  init_args:
    batch_size: 128
    shift: 0.0625
    image_size: 128
model:
  class_path: fairbench.methods.FADES
  init_args:
    backbone: resnet18
    latents: 512
    lr: 0.0003
    weight_decay: 0.01
    code_size: 32
    head_hidden: 256
    label_weight: 10000
    cmi_weight: 100000
    tc_weight: 100
    beta: 0.5
trainer:
  max_epochs: -1
  max_steps: 20000
