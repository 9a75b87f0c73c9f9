"""What every study shares: data sets, splits, the runner and its reports."""
