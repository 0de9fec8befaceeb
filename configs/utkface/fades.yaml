data:
  class_path: fairbench.data.UTKFace
  init_args:
    batch_size: 64
model:
  class_path: fairbench.methods.FADES
  init_args:
    backbone: conv
    latents: 128
    lr: 0.002
    code_size: 16
    head_hidden: 64
    label_weight: 1000
    cmi_weight: 1000
    tc_weight: 100
    beta: 0.5
trainer:
  max_epochs: -1
  max_steps: 2400
