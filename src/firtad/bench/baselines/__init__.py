"""The methods that firtad is compared with. Each fits a `Task` and returns a function that scores rows."""
