"""What can be done with rows and models: train, update, forget, merge and tune."""
