data:
  class_path: fairbench.data.Adult
model:
  class_path: fairbench.methods.FFVAE
