"""One module for each study, which defines STUDY."""
