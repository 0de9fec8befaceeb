# On a user's own file, each method starts from its settings for one of these datasets.
tables: adult
images: utkface
