"""The shipped configs, installed as `cry_classifier.configs`."""
