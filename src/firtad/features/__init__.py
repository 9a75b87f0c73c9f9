"""What the model reads. A feature says which columns it needs, how it is computed and how it is put in words."""
