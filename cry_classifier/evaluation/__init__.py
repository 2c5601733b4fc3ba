"""From a model and labelled clips to figures and reports."""
