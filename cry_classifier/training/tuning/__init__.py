"""Fine-tuning a detector on a review or on marks, and measuring what that changed."""
