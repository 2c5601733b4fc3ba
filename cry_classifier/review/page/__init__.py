"""The page of `cry review`: a server on loopback, and the files in static/ that it serves."""

from cry_classifier.common.errors import require_extra

require_extra("review")
