"""Making a trained model faster: pruning, and the search for how much of it the data bears."""
