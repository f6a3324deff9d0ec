"""A detector's boxes as evidence for the tracker."""
