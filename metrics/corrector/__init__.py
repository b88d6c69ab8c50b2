"""The corrector: model-predictive control makes a simulated body perform a clip as nearly as physics allows."""
