"""Single cells and columns of them: text, numbers and dates as people write them."""
