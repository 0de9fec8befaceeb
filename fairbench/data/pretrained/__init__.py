"""A pretrained model's frozen features of texts or of images. No torch until one is computed."""
