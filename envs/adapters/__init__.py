"""The batch core as Gymnasium and Stable-Baselines3 expect it."""
