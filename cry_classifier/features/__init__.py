"""What is computed from sound: log-mel, pitch, and pretrained encoders' features."""
