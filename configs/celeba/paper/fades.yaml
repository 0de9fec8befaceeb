# Any setting added here goes on top of the layers.
dataset: celeba
method: fades
profile: paper
