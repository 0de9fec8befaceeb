# `fairbench compare` starts each method from its settings for these datasets. It then tries the fairness
# weights that the method's card lists under `compare`.
tables: adult
images: utkface
