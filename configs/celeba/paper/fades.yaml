# Never tuned, and never trained to the end. Any setting added here goes on top of the layers.
dataset: celeba
method: fades
profile: paper
