"""The page on which an analyst judges one suspect at a time."""
