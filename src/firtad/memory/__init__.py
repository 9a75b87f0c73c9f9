"""What a model remembers of each account, device or vendor, and how rows are judged against that in time order."""
